# The extension pg_recur_http. It has a library of its own, so that pg_recur does not link libcurl.
# PGXS builds only one library from several files, so these rules follow Makefile.shlib.
HTTP_LIBRARY = pg_recur_http.so
HTTP_OBJS := $(patsubst %.cpp,%.o,$(call sources,src/http/*.cpp))
EXTRA_CLEAN += $(HTTP_LIBRARY) $(HTTP_OBJS) $(HTTP_OBJS:.o=.d)

HAS_CURL := $(shell pkg-config --atleast-version=7.62.0 libcurl && echo yes)

ifeq ($(HAS_CURL),yes)
CURL_CPPFLAGS := $(shell pkg-config --cflags libcurl)
CURL_LDLIBS := $(shell pkg-config --libs libcurl)
DATA += src/http/pg_recur_http.control $(call sources,src/http/pg_recur_http--*.sql)

all: $(HTTP_LIBRARY)

$(HTTP_OBJS): override CPPFLAGS += $(CURL_CPPFLAGS)
$(HTTP_OBJS): | http-object-dir
http-object-dir:
	@$(MKDIR_P) src/http

$(HTTP_LIBRARY): $(HTTP_OBJS) src/pg/json_size.o
	$(CC) $(CFLAGS) -shared -o $@ $^ $(LDFLAGS) $(LDFLAGS_SL) $(CURL_LDLIBS)

install: install-http
install-http: $(HTTP_LIBRARY) installdirs
	$(MKDIR_P) '$(DESTDIR)$(pkglibdir)'
	$(INSTALL_SHLIB) $< '$(DESTDIR)$(pkglibdir)/'

uninstall: uninstall-http
uninstall-http:
	rm -f '$(DESTDIR)$(pkglibdir)/$(HTTP_LIBRARY)'

-include $(HTTP_OBJS:.o=.d)
else
all: without-http
without-http:
	@echo "pg_recur_http, for HTTP jobs, is left out: it needs libcurl 7.62 or later with its headers" \
		"(Debian's libcurl4-openssl-dev)." >&2
endif

.PHONY: http-object-dir install-http uninstall-http without-http
