// Values of tstzmultirange.
#pragma once

#include "pg/clock.h"
#include "pg/compat.h"

namespace recur::pg::time_ranges {

// (start, end]
inline Datum after(WallTime start, WallTime end) {
    TypeCacheEntry* type = lookup_type_cache(TSTZRANGEOID, TYPECACHE_RANGE_INFO);
    RangeBound lower{TimestampTzGetDatum(timestamp(std::min(start, end))), false, false, true};
    RangeBound upper{TimestampTzGetDatum(timestamp(end)), false, true, false};
    RangeType* range = compat::make_range_of(type, &lower, &upper);
    return PointerGetDatum(make_multirange(TSTZMULTIRANGEOID, type, 1, &range));
}

inline Datum with(Datum ranges, Datum more) {
    return OidFunctionCall2(F_MULTIRANGE_UNION, ranges, more);
}

inline Datum without(Datum ranges, Datum less) {
    return OidFunctionCall2(F_MULTIRANGE_MINUS, ranges, less);
}

inline bool is_empty(Datum ranges) { return MultirangeIsEmpty(DatumGetMultirangeTypeP(ranges)); }

}  // namespace recur::pg::time_ranges
