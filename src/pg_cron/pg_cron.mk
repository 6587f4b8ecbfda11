# The extension pg_recur_cron. Its C functions are in pg_recur's library.
# In EXTENSION, PGXS would look for the control file at the top of the tree.
DATA += src/pg_cron/pg_recur_cron.control $(call sources,src/pg_cron/pg_recur_cron--*.sql)

# An extension named pg_cron that only brings in pg_recur_cron. Its files have the names of pg_cron's
# own, and are told from those by their first line.
ALIAS_FILES = pg_cron.control pg_cron--1.6.sql
ALIAS_DIR = $(DESTDIR)$(datadir)/extension
is_alias_file = head -n 1 "$(1)" | grep -q 'install-pg-cron-alias'

install-pg-cron-alias: refuse-real-pg-cron install
	$(INSTALL_DATA) $(addprefix $(SOURCE)/src/pg_cron/alias/,$(ALIAS_FILES)) '$(ALIAS_DIR)/'

uninstall-pg-cron-alias: refuse-real-pg-cron
	rm -f $(foreach file,$(ALIAS_FILES),'$(ALIAS_DIR)/$(file)')

refuse-real-pg-cron:
	@for file in $(foreach file,$(ALIAS_FILES),'$(ALIAS_DIR)/$(file)'); do \
		if [ -e "$$file" ] && ! $(call is_alias_file,$$file); then \
			echo "$$file belongs to the real pg_cron, and is left alone. Uninstall pg_cron first." >&2; \
			exit 1; \
		fi; \
	done

.PHONY: install-pg-cron-alias uninstall-pg-cron-alias refuse-real-pg-cron
