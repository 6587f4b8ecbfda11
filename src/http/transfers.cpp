#include "http/transfers.h"

#include <sys/epoll.h>
#include <sys/resource.h>

#include "base/pacing.h"
#include "http/bytes.h"
#include "pg/foreign_data.h"

namespace recur::http::transfers {
namespace {

constexpr size_t kMostHeaderBytes = size_t{256} * 1024;
constexpr int kIdleConnections = 32;

CURLM* multi = nullptr;
int sockets = -1;  // the epoll set
std::optional<SteadyTime> timer;

int under_way = 0;
int most_connections = 0;
int reserved_connections = 0;

int on_socket(CURL* /*handle*/, curl_socket_t socket, int wanted, void* /*unused*/,
              void* /*unused*/) {
    epoll_event event{};
    event.data.fd = socket;
    event.events = ((wanted & CURL_POLL_IN) != 0 ? uint32{EPOLLIN} : 0) |
                   ((wanted & CURL_POLL_OUT) != 0 ? uint32{EPOLLOUT} : 0);
    // A failure is left to the transfer's timeout: to report it would end all the others.
    if (wanted == CURL_POLL_REMOVE) {
        epoll_ctl(sockets, EPOLL_CTL_DEL, socket, nullptr);
    } else if (epoll_ctl(sockets, EPOLL_CTL_ADD, socket, &event) != 0) {
        epoll_ctl(sockets, EPOLL_CTL_MOD, socket, &event);
    }
    return 0;
}

int on_timer(CURLM* /*multi*/, long milliseconds, void* /*unused*/) {
    timer = milliseconds >= 0 ? std::optional(pg::steady_now() + milliseconds * 1ms) : std::nullopt;
    return 0;
}

size_t on_header(char* bytes, size_t /*one*/, size_t count, void* argument) {
    constexpr std::string_view kRetryAfter = "Retry-After:";
    auto& transfer = *static_cast<Transfer*>(argument);
    if (const std::string_view line(bytes, count); starts_with(line, kRetryAfter)) {
        const std::string_view value = trim(tail(line, kRetryAfter.size()));
        transfer.retry_after = {};
        memcpy(transfer.retry_after.data(), value.data(),
               std::min(value.size(), transfer.retry_after.size() - 1));
    }
    transfer.header_bytes += count;
    return transfer.header_bytes <= kMostHeaderBytes ? count : 0;
}

// CURLOPT_MAXFILESIZE would not bound a chunked or a compressed body.
size_t on_body(char* bytes, size_t /*one*/, size_t count, void* argument) {
    auto& transfer = *static_cast<Transfer*>(argument);
    const size_t kept = std::min(count, transfer.capacity - transfer.size);
    auto* body = static_cast<char*>(realloc(transfer.body, transfer.size + kept + 1));
    if (body == nullptr) {
        return 0;
    }
    transfer.body = body;
    memcpy(body + transfer.size, bytes, kept);
    transfer.size += kept;
    transfer.is_cut = transfer.is_cut || kept < count;
    return kept;
}

// PostgreSQL must know how many files it cannot have. AcquireExternalFD() would allow only a third
// of max_files_per_process, and this process needs few for anything else.
void reserve_connections() {
    const int wanted = std::min(under_way + kIdleConnections, most_connections);
    for (; reserved_connections < wanted; reserved_connections++) {
        ReserveExternalFD();
    }
    curl_multi_setopt(multi, CURLMOPT_MAXCONNECTS, long{reserved_connections});
}

// For a moment a request has several files: to look up its name, and to try two kinds of address.
void raise_file_limit() {
    rlimit files{};
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

void set_common_options(Transfer& transfer) {
    CURL* handle = transfer.handle;
    set_option(handle, CURLOPT_PRIVATE, &transfer);
    set_option(handle, CURLOPT_ERRORBUFFER, transfer.error.data());
    set_option(handle, CURLOPT_HEADERFUNCTION, on_header);
    set_option(handle, CURLOPT_HEADERDATA, &transfer);
    set_option(handle, CURLOPT_WRITEFUNCTION, on_body);
    set_option(handle, CURLOPT_WRITEDATA, &transfer);
    set_option(handle, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    set_option(handle, CURLOPT_UPLOAD_BUFFERSIZE, long{CURL_MAX_WRITE_SIZE});
    set_option(handle, CURLOPT_NOSIGNAL, 1L);
    set_option(handle, CURLOPT_TCP_KEEPALIVE, 1L);
    // A connection for each request, so that one which hangs or is cut off disturbs no other.
    set_option(handle, CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
#if CURL_AT_LEAST_VERSION(7, 87, 0)
    // Otherwise the end of a transfer waits for its name look-up, and all others with it.
    set_option(handle, CURLOPT_QUICK_EXIT, 1L);
#endif
}

void collect_results() {
    int left = 0;
    while (const CURLMsg* message = curl_multi_info_read(multi, &left)) {
        Transfer* transfer = nullptr;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
        transfer->result = message->data.result;
        *transfer->is_done = true;
    }
}

// libcurl looks up names in threads, which inherit this mask and so never get our signals.
template <typename Action>
void with_signals_blocked(Action action) {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    action();
    sigprocmask(SIG_SETMASK, &before, nullptr);
}

}  // namespace

pg::QueueService::Opened open() {
    raise_file_limit();
    ReserveExternalFD();
    sockets = epoll_create1(EPOLL_CLOEXEC);
    if (sockets < 0) {
        ereport(ERROR, errcode_for_socket_access(), errmsg("could not create an epoll set: %m"));
    }
    multi = curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK ? curl_multi_init() : nullptr;
    if (multi == nullptr) {
        elog(ERROR, "could not initialize libcurl");
    }
    most_connections = max_safe_fds * 2 / 3;
    curl_multi_setopt(multi, CURLMOPT_SOCKETFUNCTION, on_socket);
    curl_multi_setopt(multi, CURLMOPT_TIMERFUNCTION, on_timer);
    curl_multi_setopt(multi, CURLMOPT_MAX_TOTAL_CONNECTIONS, long{most_connections});
    return {sockets, most_connections};
}

void start(Transfer& transfer, void (*describe)(CURL*, void*), void* argument) {
    transfer.handle = curl_easy_init();
    if (transfer.handle == nullptr) {
        ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));
    }
    under_way++;
    PG_TRY();
    {
        reserve_connections();
        set_common_options(transfer);
        describe(transfer.handle, argument);
        if (const CURLMcode code = curl_multi_add_handle(multi, transfer.handle);
            code != CURLM_OK) {
            elog(ERROR, "libcurl refused the request: %s", curl_multi_strerror(code));
        }
    }
    PG_CATCH();
    {
        stop(transfer);
        PG_RE_THROW();
    }
    PG_END_TRY();
}

Duration advance() {
    std::array<epoll_event, 256> events;
    const int count = std::max(epoll_wait(sockets, events.data(), events.size(), 0), 0);
    const auto timer_is_due = [] { return timer && *timer <= pg::steady_now(); };
    if (count > 0 || timer_is_due()) {
        with_signals_blocked([&] {
            int running = 0;
            std::for_each_n(events.begin(), count, [&](const epoll_event& event) {
                curl_multi_socket_action(multi, event.data.fd, 0, &running);
            });
            if (timer_is_due()) {
                timer = std::nullopt;
                curl_multi_socket_action(multi, CURL_SOCKET_TIMEOUT, 0, &running);
            }
        });
        collect_results();
    }
    // libcurl does not repeat a time that it has told, not even if it was called a moment too soon.
    if (long milliseconds = -1; !timer && curl_multi_timeout(multi, &milliseconds) == CURLM_OK) {
        on_timer(multi, milliseconds, nullptr);
    }
    return timer ? std::max<Duration>(*timer - pg::steady_now(), 0s) : kLongestSleep;
}

void stop(Transfer& transfer) {
    curl_multi_remove_handle(multi, transfer.handle);
    curl_easy_cleanup(std::exchange(transfer.handle, nullptr));
    free(std::exchange(transfer.body, nullptr));
    under_way--;
}

}  // namespace recur::http::transfers
