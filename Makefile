EXTENSION = pg_recur
EXTVERSION = 0.3.0
PREVIOUS_VERSION = 0.2.0

# PGXS sets srcdir only when it is included, which is too late for these lists.
SOURCE := $(patsubst %/,%,$(or $(VPATH),$(dir $(firstword $(MAKEFILE_LIST)))))
# Only Debian's PGXS works this out for a build outside the source tree.
ifneq ($(SOURCE),.)
VPATH := $(SOURCE)
endif
sources = $(sort $(patsubst $(SOURCE)/%,%,$(wildcard $(addprefix $(SOURCE)/,$(1)))))

MODULE_big = pg_recur
OBJS := $(patsubst %.cpp,%.o,$(filter-out src/http/%,$(call sources,src/*.cpp src/*/*.cpp src/*/*/*.cpp)))
FRESH_SQL = $(EXTENSION)--$(EXTVERSION).sql
UPDATE_SQL = $(EXTENSION)--$(PREVIOUS_VERSION)--$(EXTVERSION).sql
DATA_built = $(FRESH_SQL) $(UPDATE_SQL)
DATA = $(call sources,src/install/released/*.sql src/install/updates/*.sql)

REGRESS = $(basename $(notdir $(call sources,sql/*.sql)))
REGRESS_OPTS = --load-extension=$(EXTENSION) --encoding=UTF8 --no-locale
ISOLATION = $(basename $(notdir $(call sources,test/specs/*.spec)))
ISOLATION_OPTS = --inputdir=$(SOURCE)/test --load-extension=$(EXTENSION) --encoding=UTF8 --no-locale

ICU_CPPFLAGS := $(shell pkg-config --cflags icu-i18n)
ICU_LDLIBS := $(shell pkg-config --libs icu-i18n)

# PostgreSQL reports errors by longjmp, so nothing here may throw or need unwinding.
PG_CXXFLAGS = -std=c++17 -fno-exceptions -fno-rtti -fno-threadsafe-statics -Wextra -MMD -MP $(COPT)
PG_CPPFLAGS = -I$(SOURCE)/src -isystem $(includedir_server) $(ICU_CPPFLAGS)
SHLIB_LINK = $(ICU_LDLIBS)
EXTRA_CLEAN = $(OBJS:.o=.d) table_comments.sql

# PGXS would compile bitcode without the flags above.
override with_llvm = no

# The companion extensions and the report bring their own rules, which must not become the default goal.
.DEFAULT_GOAL := all
include $(wildcard $(SOURCE)/src/*/*.mk)

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

# The files that match each pattern in turn.
parts = $(foreach pattern,$(1),$(call sources,src/install/$(pattern).sql))
ROUTINES = schema/functions/* schema/status/* schema/pg_cron/* schema/script_security

$(FRESH_SQL): $(call parts,schema/script_start schema/types/* schema/tables/* $(ROUTINES) \
		schema/script_grants schema/script_end)
	$(JOIN_PARTS) > $@

# An update defines every function, view and comment anew, so only the tables' changes are written twice.
$(UPDATE_SQL): $(call parts,schema/script_start updates/frame/begin updates/$(PREVIOUS_VERSION)--$(EXTVERSION)/* \
		updates/frame/open_definitions $(ROUTINES) updates/frame/close_definitions schema/script_grants \
		updates/frame/retire updates/frame/finish schema/script_end) table_comments.sql
	$(JOIN_PARTS) | sed 's/@VERSION@/$(EXTVERSION)/; s/@SUFFIX@/_$(subst .,_,$(PREVIOUS_VERSION:.0=))/' > $@

table_comments.sql: $(call parts,schema/tables/*)
	grep -h '^COMMENT ON ' $^ > $@

# A build outside the source tree starts without its folders.
$(OBJS): | object-dirs
object-dirs:
	@$(MKDIR_P) $(sort $(dir $(OBJS)))

# The TAP tests against the installed extension. scripts/test also gives them older servers.
PROVE_TESTS = test/t/*/*.pl
PROVE_FLAGS += -I $(abspath $(SOURCE))/test/lib
prove_installcheck:
	$(prove_installcheck)

# The archive for PGXN, made from the last commit.
dist:
	git -C $(SOURCE) archive --prefix=$(EXTENSION)-$(EXTVERSION)/ \
		--output='$(CURDIR)/$(EXTENSION)-$(EXTVERSION).zip' HEAD

.PHONY: dist object-dirs prove_installcheck

-include $(OBJS:.o=.d)
