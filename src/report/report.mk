# Builds the markup and style of recur.report() into the SQL scripts.

REPORT_TEMPLATES = $(call sources,src/report/*.html src/report/*.css)

# Prints the parts among a rule's prerequisites, with each line "@include FILE" replaced by that template.
JOIN_PARTS = sed $(foreach file,$(filter-out %.sql,$^), \
	-e '/^@include $(notdir $(file))$$/{' -e 'r $(file)' -e d -e '}') $(filter %.sql,$^)

$(FRESH_SQL) $(UPDATE_SQL): $(REPORT_TEMPLATES)
