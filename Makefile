EXTENSION = pg_recur
EXTVERSION = 0.2.0
PREVIOUS_VERSION = 0.1.0

# PGXS sets srcdir only when it is included, which is too late for these lists.
SOURCE := $(patsubst %/,%,$(or $(VPATH),$(dir $(firstword $(MAKEFILE_LIST)))))
sources = $(sort $(patsubst $(SOURCE)/%,%,$(wildcard $(addprefix $(SOURCE)/,$(1)))))

MODULE_big = pg_recur
OBJS := $(patsubst %.cpp,%.o,$(call sources,src/*.cpp src/*/*.cpp))
FRESH_SQL = $(EXTENSION)--$(EXTVERSION).sql
UPDATE_SQL = $(EXTENSION)--$(PREVIOUS_VERSION)--$(EXTVERSION).sql
DATA_built = $(FRESH_SQL) $(UPDATE_SQL)
DATA = $(call sources,src/install/released/*.sql)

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
EXTRA_CLEAN = $(OBJS:.o=.d)

# PGXS would compile bitcode without the flags above.
override with_llvm = no

# The second extension, pg_recur_cron. Its rules must not become the default goal.
.DEFAULT_GOAL := all
-include $(SOURCE)/src/pg_cron/pg_cron.mk
include $(SOURCE)/src/report/report.mk

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

# The parts that both scripts share and those of one script's own folder, in the order of their names.
part_names = $(sort $(notdir $(call sources,src/install/both/*.sql src/install/$(1)/*.sql)))
parts = $(foreach name,$(call part_names,$(1)),$(call sources,src/install/both/$(name) src/install/$(1)/$(name)))

# Only an update may replace an object: a fresh install would adopt one that someone had planted.
$(FRESH_SQL): $(call parts,fresh)
	$(JOIN_PARTS) | sed 's/^CREATE OR REPLACE /CREATE /' > $@

$(UPDATE_SQL): $(call parts,update)
	$(JOIN_PARTS) > $@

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
