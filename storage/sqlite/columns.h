#ifndef FLEETPROF_STORAGE_SQLITE_COLUMNS_H_
#define FLEETPROF_STORAGE_SQLITE_COLUMNS_H_

#include <cstdint>
#include <cstring>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "google/protobuf/message_lite.h"
#include "storage/sqlite/connection.h"

// Columns that hold more than one value.
namespace fleetprof::sqlite {

inline absl::Status ParseColumn(absl::string_view data,
                                google::protobuf::MessageLite* message) {
  return message->ParseFromArray(data.data(), static_cast<int>(data.size()))
             ? absl::OkStatus()
             : absl::DataLossError("a stored " + message->GetTypeName() +
                                   " is damaged");
}

inline Blob IdsToBlob(const std::vector<uint32_t>& ids) {
  return {{reinterpret_cast<const char*>(ids.data()),
           ids.size() * sizeof(uint32_t)}};
}

inline void IdsFromBlob(absl::string_view data, std::vector<uint32_t>* ids) {
  ids->resize(data.size() / sizeof(uint32_t));
  if (ids->empty()) return;
  std::memcpy(ids->data(), data.data(), ids->size() * sizeof(uint32_t));
}

}  // namespace fleetprof::sqlite

#endif  // FLEETPROF_STORAGE_SQLITE_COLUMNS_H_
