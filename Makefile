EXTENSION = pg_recur
EXTVERSION = 0.1.0

MODULE_big = pg_recur
OBJS = $(patsubst %.cpp,%.o,$(sort $(wildcard src/*.cpp src/*/*.cpp)))
DATA_built = $(EXTENSION)--$(EXTVERSION).sql

REGRESS = $(sort $(basename $(notdir $(wildcard sql/*.sql))))
REGRESS_OPTS = --load-extension=$(EXTENSION) --encoding=UTF8 --no-locale
ISOLATION = $(sort $(basename $(notdir $(wildcard test/specs/*.spec))))
ISOLATION_OPTS = --inputdir=test --load-extension=$(EXTENSION)

# PostgreSQL reports errors by longjmp, so nothing here may throw or need unwinding.
PG_CXXFLAGS = -std=c++17 -fno-exceptions -fno-rtti -fno-threadsafe-statics -Wextra -MMD -MP
PG_CPPFLAGS = -Isrc -isystem $(includedir_server) $(shell pkg-config --cflags icu-i18n)
SHLIB_LINK = $(shell pkg-config --libs icu-i18n)
EXTRA_CLEAN = $(OBJS:.o=.d)

# PGXS would compile bitcode without the flags above.
override with_llvm = no

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

$(DATA_built): $(sort $(wildcard src/install/*.sql))
	cat $^ > $@

-include $(OBJS:.o=.d)
