#include "worker/commits.h"

#include "engine/engine.h"
#include "gates/events.h"
#include "ipc/progress.h"
#include "job/current.h"
#include "job/position.h"
#include "pg/array.h"
#include "worker/invalid_indexes.h"
#include "worker/libraries.h"
#include "worker/session_state.h"

namespace recur::worker::commits {
namespace {

namespace position = jobs::position;
using gates::Store;
using jobs::Row;
using pg::StatementKind;

// What the job's position says, as far as it can change from one commit to the next.
struct Record {
    bool exists = false;
    int statements = 0;
    bool is_torn = false;  // the next statement has committed writes
    bool has_written = false;
    bool safe_to_repeat = false;

    [[nodiscard]] auto key() const {
        return std::tuple(statements, is_torn, has_written, safe_to_repeat);
    }
};

struct Attempt {
    int64 job_id = 0;
    int32 first_attempt = 0;
    const Row* position = nullptr;  // as the attempt found it
    Record committed{};
    Record written{};  // by the present transaction

    bool is_recording = false;
    bool watches_session = false;
    int statement_count = 0;
    int finished = 0;  // statements, up to the last one that would not be repeated
    const char* result = nullptr;
    bool has_run_alone = false;  // in this transaction, a statement that counts as a write
    bool last_transaction_wrote = false;
    List* new_indexes = NIL;

    // The statement that is running.
    int running = 0;
    std::optional<StatementKind> kind = std::nullopt;
    bool builds_indexes = false;
    bool is_torn = false;
    CommandId first_command = FirstCommandId;
    bool holds_earlier_writes = false;  // it is a procedure, in the transaction of those before it
    bool has_undone_earlier_writes = false;
};

Attempt attempt;

// A write through a foreign table or to a Citus shard takes no transaction id here.
bool may_write_elsewhere() {
    return libraries::possible_state() || OidIsValid(get_extension_oid("citus", true));
}

bool has_written_since(CommandId first) {
    CommandCounterIncrement();
    return GetCurrentCommandId(false) != first &&
           (TransactionIdIsValid(GetTopTransactionIdIfAny()) || may_write_elsewhere());
}

// Passes over a job whose row has been deleted by hand, which its mark will find out.
template <typename Action>
void with_job(Action action) {
    engine::with_store_if_installed([&](Store& store) {
        if (auto job = jobs::find_job(store, attempt.job_id); job && jobs::is_in_executor(*job)) {
            action(store, *job);
        }
    });
}

Row open_position(Store& store, const Row& job) {
    Row row = position::open(store, job);
    if (row.get(job_position::safe_to_repeat)) {
        position::rewind(row);
    }
    row.set(job_position::first_attempt, attempt.first_attempt);
    return row;
}

void rewind_as_safe(Row& row) {
    position::rewind(row);
    row.set(job_position::safe_to_repeat, true);
}

Datum text_array(List* texts) {
    ArrayBuildState* array = initArrayResult(TEXTOID, CurrentMemoryContext, false);
    ListCell* cell = nullptr;
    foreach (cell, texts) {
        accumArrayResult(array, CStringGetTextDatum(static_cast<char*>(lfirst(cell))), false,
                         TEXTOID, CurrentMemoryContext);
    }
    return makeArrayResult(array, CurrentMemoryContext);
}

const Interval* new_interval(Duration length) {
    auto* interval = static_cast<Interval*>(palloc0(sizeof(Interval)));
    interval->time = length.count();
    return interval;
}

void record_new_indexes() {
    if (List* names = has_written_since(FirstCommandId) ? invalid_indexes::being_built() : NIL) {
        MemoryContext caller = MemoryContextSwitchTo(MessageContext);
        attempt.new_indexes = list_concat(attempt.new_indexes, names);
        MemoryContextSwitchTo(caller);
        with_job([](Store& store, const Row& job) {
            Row row = position::open(store, job);
            row.set(job_position::new_indexes, text_array(attempt.new_indexes));
            position::save(store, row);
            attempt.written.exists = true;
        });
    }
}

std::optional<std::string_view> obstacle(const Record& record, const char* loss) {
    if (record.is_torn) {
        return attempt.statement_count == 1
                   ? "its procedure or DO block has committed writes and then not finished"
                   : psprintf(
                         "statement %d of its command has committed writes and then not "
                         "finished",
                         attempt.running + 1);
    }
    return loss != nullptr ? std::optional<std::string_view>(
                                 psprintf("what it has committed left %s, which is gone", loss))
                           : std::nullopt;
}

void move_to(const Record& record, const char* loss, Row& row) {
    row.set(job_position::has_written, record.has_written);
    if (record.safe_to_repeat) {
        rewind_as_safe(row);
        return;
    }
    row.set(job_position::statements, record.statements);
    row.set(job_position::obstacle, obstacle(record, loss));
    if (const auto delay = snooze()) {
        row.set(job_position::snooze, new_interval(*delay));
    }
    if (record.statements == attempt.statement_count) {
        row.set(job_position::result, attempt.result);
        row.set(job_position::unlogged_epoch, std::nullopt);
    } else if (attempt.position == nullptr ||
               !attempt.position->has(job_position::unlogged_epoch)) {
        row.set(job_position::unlogged_epoch,
                session_state::needs_unlogged_table()
                    ? std::optional<std::string_view>(position::unlogged_epoch())
                    : std::nullopt);
    }
}

// The statements before it would count as done, and the job would succeed without them.
void refuse_if_earlier_writes_are_undone() {
    if (attempt.has_undone_earlier_writes) {
        ereport(ERROR, errcode(ERRCODE_INVALID_TRANSACTION_TERMINATION),
                errmsg("a procedure or DO block has rolled back the statements before it"),
                errhint("Put a COMMIT before it in the job's command."));
    }
}

void record_commit() {
    refuse_if_earlier_writes_are_undone();
    const bool wrote = has_written_since(FirstCommandId) || attempt.has_run_alone;
    attempt.is_torn = attempt.is_torn || (attempt.kind == StatementKind::procedure &&
                                          has_written_since(attempt.first_command));
    const Record& before = attempt.committed;
    const bool is_safe = jobs::current::is_safe_to_repeat();
    Record record{true, is_safe ? 0 : attempt.finished, attempt.is_torn && !is_safe,
                  before.has_written || wrote, is_safe && (before.exists || wrote)};

    const char* loss = nullptr;
    if (attempt.watches_session && !is_safe) {
        session_state::check_settings();
        if (wrote) {
            session_state::note_unlogged_writes();
        }
        if (record.key() != before.key() && record.statements < attempt.statement_count) {
            loss = session_state::find_loss();
        }
    }
    // What has only set up the session may as well run again, and set it up again.
    const bool moves = record.key() != before.key() && (loss == nullptr || wrote);
    const Jsonb* output = jobs::current::uncommitted_wishes().output;
    if (!moves && output == nullptr) {
        return;
    }
    with_job([&](Store& store, Row& job) {
        if (moves) {
            Row row = open_position(store, job);
            move_to(record, loss, row);
            position::save(store, row);
            attempt.written = record;
        }
        if (output != nullptr && store.lock(job, jobs::Wait::yes) == jobs::Lock::taken) {
            gates::edit_job(store, job, [&] { job.set(job::output, PointerGetDatum(output)); });
        }
    });
}

void at_transaction_event(XactEvent event, void* /*unused*/) {
    if (!attempt.is_recording) {
        return;
    }
    if (event == XACT_EVENT_PRE_COMMIT) {
        // A procedure may commit a million times from one memory context.
        MemoryContext caller = MemoryContextSwitchTo(CurTransactionContext);
        if (attempt.kind != StatementKind::solitary && attempt.kind != StatementKind::lone) {
            record_commit();
        } else if (attempt.builds_indexes) {
            record_new_indexes();
        }
        MemoryContextSwitchTo(caller);
    } else if (event == XACT_EVENT_COMMIT || event == XACT_EVENT_ABORT) {
        attempt.committed = attempt.written =
            event == XACT_EVENT_COMMIT ? attempt.written : attempt.committed;
        attempt.first_command = FirstCommandId;
        attempt.has_run_alone = false;
        if (std::exchange(attempt.holds_earlier_writes, false) && event == XACT_EVENT_ABORT) {
            attempt.has_undone_earlier_writes = true;
        }
    }
}

// Whether a later attempt could have to pass over a statement and go on with another.
bool may_be_resumed(List* statements) {
    bool has_effect = false;
    for (int i = 0; i < list_length(statements); i++) {
        const Node* statement = list_nth_node(RawStmt, statements, i)->stmt;
        const bool is_last = i == list_length(statements) - 1;
        has_effect = has_effect || (!is_last && !pg::sets_up_session(statement));
        if (has_effect && !pg::is_query(statement) &&
            !(is_last && pg::sets_up_session(statement))) {
            return true;
        }
    }
    return false;
}

}  // namespace

void watch() { RegisterXactCallback(at_transaction_event, nullptr); }

void begin(int64 job_id, int32 number, const Row* position) {
    attempt = {job_id, number, position};
    if (position == nullptr) {
        return;
    }
    attempt.committed = attempt.written = {true, position->get(job_position::statements), false,
                                           position->get(job_position::has_written),
                                           position->get(job_position::safe_to_repeat)};
    attempt.finished = attempt.committed.statements;
    attempt.first_attempt =
        attempt.finished > 0 ? position->get(job_position::first_attempt) : number;
    if (const auto done = position->find(job_position::done)) {
        ipc::progress::set(*done, position->find(job_position::total),
                           position->find(job_position::note));
    }
}

void end() { attempt = {}; }

Start begin_command(List* statements) {
    attempt.statement_count = list_length(statements);
    attempt.watches_session = may_be_resumed(statements);
    session_state::begin();
    Start start{std::min(attempt.finished, attempt.statement_count), "", NIL};
    if (const Row* row = attempt.position) {
        MemoryContext caller = MemoryContextSwitchTo(MessageContext);
        if (position::obstacle(*row) != nullptr) {
            ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                    errmsg("the job cannot go on from where it was"));
        }
        start.result = pg::c_string(row->find(job_position::result).value_or(""));
        if (const auto names = row->find(job_position::new_indexes)) {
            pg::for_each_element(*names, [&](NullableDatum name) {
                if (!name.isnull) {
                    start.new_indexes = lappend(start.new_indexes, TextDatumGetCString(name.value));
                }
            });
        }
        MemoryContextSwitchTo(caller);
    }
    if (attempt.watches_session) {
        session_state::trust_settings();
    }
    attempt.is_recording = true;
    return start;
}

void stop() { attempt.is_recording = false; }

void end_command() {
    stop();
    attempt.last_transaction_wrote = snooze() && has_written_since(FirstCommandId);
}

std::optional<Duration> snooze() {
    const auto wish = jobs::current::wishes().snooze;
    const auto earlier =
        attempt.position != nullptr ? attempt.position->find(job_position::snooze) : std::nullopt;
    return !wish && earlier ? pg::duration_of(*earlier) : wish;
}

void begin_statement(const Node* statement, int index, StatementKind kind) {
    if (attempt.watches_session && pg::sets_up_session(statement)) {
        session_state::check_settings();
    }
    attempt.running = index;
    attempt.kind = kind;
    attempt.builds_indexes = invalid_indexes::may_be_left_by(statement);
    attempt.is_torn = false;
    attempt.holds_earlier_writes =
        kind == StatementKind::procedure && index > 0 && has_written_since(FirstCommandId);
    attempt.first_command = GetCurrentCommandId(false);
    if (const Row* row = attempt.position) {
        jobs::current::set_repeating(kind == StatementKind::procedure &&
                                     position::is_overruled(*row) &&
                                     attempt.finished == row->get(job_position::statements));
    }
}

void end_statement(const Node* statement, const char* result) {
    refuse_if_earlier_writes_are_undone();
    if (!pg::sets_up_session(statement)) {
        attempt.finished = attempt.running + 1;
        attempt.result = result;
        attempt.has_run_alone = attempt.has_run_alone || attempt.kind == StatementKind::solitary;
    } else if (attempt.watches_session) {
        session_state::trust_settings();
    }
    attempt.kind = std::nullopt;
    attempt.is_torn = false;
}

bool is_procedure_settled() {
    return attempt.committed.is_torn && !has_written_since(FirstCommandId);
}

void note_success(Store& store, const Row& job) {
    if (attempt.committed.exists) {
        position::forget(store, job);
    }
}

void note_snooze(Store& store, const Row& job) {
    const ipc::progress::Report report = ipc::progress::read_own();
    if (!attempt.committed.exists && !attempt.last_transaction_wrote && !report.done) {
        return;
    }
    const Row before = position::open(store, job);
    Row row = before;
    position::rewind(row);
    row.set(job_position::has_written,
            before.get(job_position::has_written) || attempt.last_transaction_wrote);
    row.set(job_position::new_indexes, std::nullopt);
    row.set(job_position::done, report.done);
    row.set(job_position::total, report.total);
    row.set(job_position::note, report.note.get());
    if (!std::all_of(job_position::kColumns.begin(), job_position::kColumns.end(),
                     [&](const auto& column) { return same_value(column, row, before); })) {
        position::save(store, row);
    }
}

void note_failure(Store& store, const Row& job) {
    if (job.get(job::id) == attempt.job_id && attempt.committed.exists &&
        !attempt.committed.safe_to_repeat && jobs::current::is_safe_to_repeat()) {
        Row row = open_position(store, job);
        rewind_as_safe(row);
        position::save(store, row);
    }
}

}  // namespace recur::worker::commits
