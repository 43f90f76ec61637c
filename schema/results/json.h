#ifndef FLEETPROF_SCHEMA_RESULTS_JSON_H_
#define FLEETPROF_SCHEMA_RESULTS_JSON_H_

#include <rapidjson/fwd.h>

#include <optional>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace fleetprof::results {

// A view of a JSON value whose numbers were kept as text, so they read the same
// whether or not the file quotes them. Asking for what is absent, or of another
// type, gives something empty.
class Json {
 public:
  Json() = default;
  explicit Json(const rapidjson::Value& value) : value_(&value) {}

  bool exists() const;  // Null does not.
  Json operator[](absl::string_view key) const;
  std::vector<std::pair<absl::string_view, Json>> Members() const;
  std::vector<Json> Items() const;

  // Of a string or a number. A boolean is "1" or "0".
  absl::string_view Text() const;
  bool IsTrue() const { return Text() == "1" || Text() == "true"; }
  // Empty unless it is finite.
  std::optional<double> Number() const;

  // The member `key`, or an error that names it.
  absl::StatusOr<double> NumberAt(absl::string_view key) const;
  // Likewise for a list of numbers, or of lists of them. Absent is empty.
  absl::StatusOr<std::vector<double>> NumbersAt(absl::string_view key) const;

 private:
  const rapidjson::Value* value_ = nullptr;
};

}  // namespace fleetprof::results

#endif  // FLEETPROF_SCHEMA_RESULTS_JSON_H_
