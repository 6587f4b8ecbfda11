// Reading SQL arrays.
#pragma once

#include "pg/postgres.h"

namespace recur::pg {

// `visit` takes a NullableDatum. An array of several dimensions is read as one long list.
template <typename Visit>
void for_each_element(Datum array, Visit visit) {
    ArrayIterator elements = array_create_iterator(DatumGetArrayTypeP(array), 0, nullptr);
    for (NullableDatum element{}; array_iterate(elements, &element.value, &element.isnull);) {
        CHECK_FOR_INTERRUPTS();
        visit(element);
    }
    array_free_iterator(elements);
}

inline int count_elements(Datum datum) {
    const ArrayType* array = DatumGetArrayTypeP(datum);
    return ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array));
}

}  // namespace recur::pg
