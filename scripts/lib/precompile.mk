# Read after the project's Makefile by the scripts' builds. Parsing PostgreSQL's headers is about
# half the work of compiling a file, so it is done once. scripts/check-packages builds without this.

PRECOMPILED = precompiled.h

$(PRECOMPILED):
	echo '#include "pg/postgres.h"' >$@

$(PRECOMPILED).gch: $(PRECOMPILED)
	$(CXX) $(CXXFLAGS) $(CPPFLAGS) -MF $@.d -x c++-header -o $@ $<

# The pure code must build without those headers.
include $(SOURCE)/src/pure.mk
SERVER_OBJS = $(filter-out $(PURE_PATTERNS),$(OBJS))
$(SERVER_OBJS): $(PRECOMPILED).gch
$(SERVER_OBJS): private CPPFLAGS += -Winvalid-pch -include $(PRECOMPILED)

-include $(PRECOMPILED).gch.d
