# Its helpers are in RecurTest.
package RecurRoles;

1;
