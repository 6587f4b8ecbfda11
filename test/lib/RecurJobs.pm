# Its helpers are in RecurTest.
package RecurJobs;

1;
