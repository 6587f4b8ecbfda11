# The extension pg_recur_cron. Its C functions are in pg_recur's library.
# In EXTENSION, PGXS would look for the control file at the top of the tree.
DATA += src/pg_cron/pg_recur_cron.control $(call sources,src/pg_cron/pg_recur_cron--*.sql)

# An extension named pg_cron that only brings in pg_recur_cron. Its files have the names of pg_cron's
# own, and are told from those by their first line.
ALIAS_FILES = pg_cron.control pg_cron--1.6.sql
# Migrations may ask for one of pg_cron's versions. 1.0 is the same script, and the updates are empty.
ALIAS_UPDATES = 1.0--1.1 1.1--1.2 1.2--1.3 1.3--1.4 1.4--1.4-1 1.4-1--1.5 1.5--1.6
ALIAS_DIR = $(DESTDIR)$(datadir)/extension
is_alias_file = head -n 1 "$(1)" | grep -q 'install-pg-cron-alias'

install-pg-cron-alias: refuse-real-pg-cron install
	$(INSTALL_DATA) $(addprefix $(SOURCE)/src/pg_cron/alias/,$(ALIAS_FILES)) '$(ALIAS_DIR)/'
	$(INSTALL_DATA) $(SOURCE)/src/pg_cron/alias/pg_cron--1.6.sql '$(ALIAS_DIR)/pg_cron--1.0.sql'
	for update in $(ALIAS_UPDATES); do \
		$(INSTALL_DATA) $(SOURCE)/src/pg_cron/alias/empty_update.sql '$(ALIAS_DIR)'/pg_cron--$$update.sql || exit; \
	done

uninstall-pg-cron-alias: refuse-real-pg-cron
	rm -f $(foreach file,$(ALIAS_FILES) $(patsubst %,pg_cron--%.sql,1.0 $(ALIAS_UPDATES)),'$(ALIAS_DIR)/$(file)')

refuse-real-pg-cron:
	@for file in $(foreach file,$(ALIAS_FILES),'$(ALIAS_DIR)/$(file)'); do \
		if [ -e "$$file" ] && ! $(call is_alias_file,$$file); then \
			echo "$$file belongs to the real pg_cron, and is left alone. Uninstall pg_cron first." >&2; \
			exit 1; \
		fi; \
	done

.PHONY: install-pg-cron-alias uninstall-pg-cron-alias refuse-real-pg-cron
