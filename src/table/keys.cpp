#include "table/keys.h"

#include "pg/role.h"

namespace recur::table {

void fill_scan_key(ScanKeyData& filled, Relation index, int column, const Key& key) {
    const auto number = static_cast<AttrNumber>(column + 1);
    if (key.value.isnull) {
        ScanKeyEntryInitialize(&filled, SK_ISNULL | SK_SEARCHNULL, number, InvalidStrategy,
                               InvalidOid, InvalidOid, InvalidOid, 0);
        return;
    }
    const Oid type = index->rd_opcintype[column];
    const Oid comparison = get_opcode(get_opfamily_member(index->rd_opfamily[column], type, type,
                                                          static_cast<int16>(key.strategy)));
    ScanKeyEntryInitialize(
        &filled, 0, number, key.strategy, InvalidOid, index->rd_indcollation[column], comparison,
        is_role_oid(index, column) ? ObjectIdGetDatum(pg::role_oid(key.value.value))
                                   : key.value.value);
}

}  // namespace recur::table
