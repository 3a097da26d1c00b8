#pragma once

#include "bootstrap/protocol.h"
#include "bootstrap/rendezvous.h"
#include "bootstrap/unique_id_fields.h"

namespace sundog::bootstrap {

// A PE's side of a rendezvous: by the Unix socket on the maker's node, and by TCP from any other.
// Returns the peer infos, or throws the reason why there are none.
FirstAllgather run_client(const UniqueIdFields& fields, Hello hello, const char* noun,
                          std::string_view users_key);

}  // namespace sundog::bootstrap
