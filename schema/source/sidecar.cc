#include "schema/source/sidecar.h"

// NAME.fleetprof.json: one object whose keys are the settings' names, "labels",
// "attach", "id", and "context" or any field of it.

#include <filesystem>
#include <map>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "base/file.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "google/protobuf/struct.pb.h"
#include "proto/json.h"
#include "schema/byte_order_mark.h"
#include "schema/source/settings.h"

namespace fleetprof {
namespace {

using Json = google::protobuf::Value;

constexpr int kMaxDepth = 16;

absl::StatusOr<std::string> ScalarText(const Json& value) {
  // What a script takes from a command's output often ends in a line break.
  if (value.has_string_value()) {
    return std::string(absl::StripAsciiWhitespace(value.string_value()));
  }
  if (value.has_bool_value()) return value.bool_value() ? "true" : "false";
  // Past 2^53 the number has already lost digits.
  if (value.has_number_value() && std::abs(value.number_value()) < 0x1p53) {
    return FormatExact(value.number_value());
  }
  return Invalid("expected text in quotes");
}

// A list's items, or else the value alone.
absl::StatusOr<std::vector<std::string>> ScalarTexts(const Json& value) {
  std::vector<std::string> texts;
  if (!value.has_list_value()) {
    ASSIGN_OR_RETURN(texts.emplace_back(), ScalarText(value));
  }
  for (const Json& item : value.list_value().values()) {
    ASSIGN_OR_RETURN(texts.emplace_back(), ScalarText(item));
  }
  return texts;
}

absl::Status ApplyLabels(const Json& value, v1::PushRequest* run) {
  if (!value.has_struct_value()) {
    ASSIGN_OR_RETURN(const auto pairs, ScalarTexts(value));
    for (const std::string& pair : pairs)
      RETURN_IF_ERROR(ApplyLabel(pair, run));
  }
  for (const auto& [name, item] : value.struct_value().fields()) {
    if (item.has_null_value()) continue;
    ASSIGN_OR_RETURN((*run->mutable_labels())[name],
                     About(name, ScalarText(item)));
  }
  return absl::OkStatus();
}

absl::Status MergeContext(const google::protobuf::Message& json,
                          v1::PushRequest* run) {
  v1::Context context;
  RETURN_IF_ERROR(FromJson(ToJson(json, /*indented=*/false), &context));
  run->mutable_context()->MergeFrom(context);
  return absl::OkStatus();
}

absl::Status ApplyMember(const std::string& key, const Json& value,
                         RunDescription* description) {
  v1::PushRequest* run = &description->run;
  if (value.has_null_value()) return absl::OkStatus();
  if (key == "labels" || key == "label") return ApplyLabels(value, run);
  if (key == "context") return MergeContext(value, run);
  if (key == "attach") {
    ASSIGN_OR_RETURN(description->attach, ScalarTexts(value));
    return absl::OkStatus();
  }
  if (key == "id") {
    ASSIGN_OR_RETURN(*run->mutable_id(), ScalarText(value));
    return absl::OkStatus();
  }
  for (const Setting& setting : Settings()) {
    if (key != setting.name) continue;
    ASSIGN_OR_RETURN(const std::string text, ScalarText(value));
    // As with a flag, an empty value is none.
    return text.empty() ? absl::OkStatus() : setting.apply(key, text, run);
  }
  if (v1::Context::descriptor()->FindFieldByName(key) == nullptr) {
    return Invalid("no such setting; labels of your own go under \"labels\"");
  }
  google::protobuf::Struct field;
  (*field.mutable_fields())[key] = value;
  return MergeContext(field, run);
}

// Protobuf's parser takes time with the square of the depth before it applies
// a limit of its own. It also takes strings in single quotes.
absl::Status CheckDepth(absl::string_view json) {
  int depth = 0;
  char quote = 0;
  for (size_t i = 0; i < json.size(); ++i) {
    const char c = json[i];
    if (quote != 0) {
      if (c == '\\') ++i;
      if (c == quote) quote = 0;
    } else if (c == '"' || c == '\'') {
      quote = c;
    } else if (c == ']' || c == '}') {
      --depth;
    } else if ((c == '[' || c == '{') && ++depth > kMaxDepth) {
      return Invalid("it is nested deeper than the limit of ", kMaxDepth);
    }
  }
  return absl::OkStatus();
}

// Opening a FIFO waits for its writer, and a device may have no end.
absl::Status RefuseSpecialFile(const std::string& path) {
  std::error_code ignored;
  if (!std::filesystem::is_other(path, ignored)) return absl::OkStatus();
  return Invalid(path, ": not a regular file");
}

absl::StatusOr<RunDescription> ParseSidecar(absl::string_view text) {
  if (text.empty()) return Invalid("it is empty");
  RETURN_IF_ERROR(CheckDepth(text));
  Json json;
  RETURN_IF_ERROR(
      About("not valid JSON", FromJson(WithoutUtf8Mark(text), &json)));
  if (!json.has_struct_value()) return Invalid("expected one JSON object");
  // In a fixed order, so that keys that overlap always give the same run.
  const auto& fields = json.struct_value().fields();
  RunDescription description;
  for (const auto& [key, value] :
       std::map<std::string, Json>(fields.begin(), fields.end())) {
    const std::string spelled =
        absl::StrReplaceAll(absl::AsciiStrToLower(key), {{"-", "_"}});
    RETURN_IF_ERROR(
        About("\"" + key + "\"", ApplyMember(spelled, value, &description)));
  }
  return description;
}

}  // namespace

absl::StatusOr<RunDescription> ReadSidecar(
    const std::string& path,
    const std::function<absl::Status(const std::string&)>& vet) {
  RETURN_IF_ERROR(RefuseSpecialFile(path));
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path, kMaxContextBytes));
  ASSIGN_OR_RETURN(RunDescription description, About(path, ParseSidecar(text)));
  for (std::string& attachment : description.attach) {
    attachment = std::filesystem::path(path).parent_path() / attachment;
    if (vet != nullptr) RETURN_IF_ERROR(About(path, vet(attachment)));
    RETURN_IF_ERROR(About(path, RefuseSpecialFile(attachment)));
  }
  return description;
}

}  // namespace fleetprof
