// A recur.role is an OID. One that was missing on input is InvalidOid followed by its label, so
// that two missing owners stay apart and a DBA can still tell whose rows they were.
#include "pg/role.h"

#include "pg/compat.h"
#include "pg/role_settings.h"
#include "pg/text.h"
#include "timetable/text.h"

namespace recur::pg {
namespace {

// Keeps a missing role's name from resolving at a later restore, when someone else may have it.
constexpr std::string_view kMissingSuffix = " (missing)";

Datum make_role(Oid role, std::string_view label) {
    const size_t size = VARHDRSZ + sizeof role + label.size();
    auto* value = static_cast<varlena*>(palloc(size));
    SET_VARSIZE(value, size);
    memcpy(VARDATA(value), &role, sizeof role);
    std::copy(label.begin(), label.end(), VARDATA(value) + sizeof role);
    return PointerGetDatum(value);
}

std::string_view label_of(Datum role) { return timetable::tail(text_view(role), sizeof(Oid)); }

bool may_connect(Oid role) {
    return compat::check_database(MyDatabaseId, role, ACL_CONNECT) == ACLCHECK_OK;
}

// Before PostgreSQL 17, a background worker cannot connect as a role without LOGIN.
constexpr bool kCanExcuseLogin = compat::kBypassLoginCheck != 0;
constexpr const char* kLoginHint = kCanExcuseLogin
                                       ? "A job connects as its owner, so that role needs LOGIN, "
                                         "unless a superuser runs ALTER ROLE ... "
                                         "SET recur.allow_nologin = on for it."
                                       : "A job connects as its owner, so that role needs LOGIN. "
                                         "The setting recur.allow_nologin needs "
                                         "PostgreSQL 17 or later.";

bool is_excused_from_login(Oid role) {
    const char* setting =
        kCanExcuseLogin ? find_role_setting(role, "recur.allow_nologin") : nullptr;
    bool is_on = false;
    return setting != nullptr && parse_bool(setting, &is_on) && is_on;
}

}  // namespace

Datum role_datum(Oid role) { return make_role(role, {}); }

Oid role_oid(Datum role) {
    Oid oid = InvalidOid;
    memcpy(&oid, text_view(role).data(), sizeof oid);
    return oid;
}

Datum role_from_name(const char* name) {
    const Oid role = get_role_oid(name, true);
    if (OidIsValid(role)) {
        return role_datum(role);
    }
    std::string_view label = name;
    if (label.size() >= kMissingSuffix.size() &&
        timetable::tail(label, label.size() - kMissingSuffix.size()) == kMissingSuffix) {
        label.remove_suffix(kMissingSuffix.size());
    }
    return make_role(InvalidOid, label);
}

char* role_name(Datum role) {
    const Oid oid = role_oid(role);
    if (!OidIsValid(oid)) {
        return psprintf("%s%s", c_string(label_of(role)), c_string(kMissingSuffix));
    }
    char* name = GetUserNameFromId(oid, true);
    return name != nullptr ? name : psprintf("role %u%s", oid, c_string(kMissingSuffix));
}

int compare_roles(Datum left, Datum right) {
    const Oid left_oid = role_oid(left);
    const Oid right_oid = role_oid(right);
    if (left_oid != right_oid) {
        return left_oid < right_oid ? -1 : 1;
    }
    return label_of(left).compare(label_of(right));
}

uint32 hash_role(Datum role) {
    const std::string_view bytes = text_view(role);
    return hash_bytes(reinterpret_cast<const unsigned char*>(bytes.data()),
                      static_cast<int>(bytes.size()));
}

std::optional<Lockout> find_lockout(Oid role) {
    HeapTuple tuple = SearchSysCache1(AUTHOID, ObjectIdGetDatum(role));
    if (!HeapTupleIsValid(tuple)) {
        return Lockout{ERRCODE_UNDEFINED_OBJECT, "the role that owns the job does not exist",
                       "Unschedule it and schedule it again as another role."};
    }
    const bool can_log_in = reinterpret_cast<Form_pg_authid>(GETSTRUCT(tuple))->rolcanlogin;
    ReleaseSysCache(tuple);

    if (!can_log_in && !is_excused_from_login(role)) {
        return Lockout{
            ERRCODE_INSUFFICIENT_PRIVILEGE,
            psprintf("role \"%s\" is not permitted to log in", GetUserNameFromId(role, false)),
            kLoginHint};
    }
    if (!may_connect(role)) {
        return Lockout{ERRCODE_INSUFFICIENT_PRIVILEGE,
                       psprintf("role \"%s\" has no CONNECT privilege on database \"%s\"",
                                GetUserNameFromId(role, false), get_database_name(MyDatabaseId)),
                       "A job connects as its owner, so that role needs CONNECT."};
    }
    return std::nullopt;
}

bool may_become(Oid member, Oid role) { return compat::can_set_role(member, role); }

void require_may_become(Oid role) { compat::require_can_set_role(GetUserId(), role); }

void require_login(Oid role) {
    if (const auto lockout = find_lockout(role)) {
        ereport(ERROR, errcode(lockout->sqlstate), errmsg("%s", lockout->message),
                errhint("%s", lockout->hint));
    }
}

}  // namespace recur::pg
