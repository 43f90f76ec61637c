#ifndef FLEETPROF_SERVER_TRANSPORT_FORM_READER_H_
#define FLEETPROF_SERVER_TRANSPORT_FORM_READER_H_

#include <functional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace fleetprof {

bool IsForm(absl::string_view content_type);

// Takes a multipart/form-data body apart as it arrives. Bad input is
// INVALID_ARGUMENT.
class FormReader {
 public:
  struct Sink {
    std::function<absl::Status(const std::string& file_name)> begin;
    std::function<absl::Status(absl::string_view)> append;
  };

  static absl::StatusOr<FormReader> Create(absl::string_view content_type,
                                           Sink sink);

  absl::Status Add(absl::string_view bytes);
  // Fails if the form was cut short.
  absl::Status Finish() const;

 private:
  enum class At { kPreamble, kHeaders, kContent, kEnd };

  FormReader(std::string boundary, Sink sink);

  // Each takes from the front of `rest`, and is false if it needs more.
  absl::StatusOr<bool> TakeContent(absl::string_view* rest);
  absl::StatusOr<bool> TakeHeaders(absl::string_view* rest);

  std::string delimiter_;
  Sink sink_;
  At at_ = At::kPreamble;
  std::string unread_ = "\r\n";  // The first delimiter has none of its own.
};

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_TRANSPORT_FORM_READER_H_
