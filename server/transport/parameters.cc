#include "server/transport/parameters.h"

#include <algorithm>
#include <memory>

#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "base/quantities.h"
#include "base/status.h"
#include "base/text.h"
#include "google/protobuf/struct.pb.h"
#include "proto/json.h"
#include "schema/source/settings.h"

namespace fleetprof {
namespace {

namespace pb = google::protobuf;

absl::Status NoSuchField(const pb::Descriptor* message) {
  std::string names;
  for (int i = 0; message != nullptr && i < message->field_count(); ++i) {
    absl::StrAppend(&names, i == 0 ? "; the fields here are " : ", ",
                    message->field(i)->name());
  }
  return Invalid("there is no such field", names);
}

// JSON's parser knows how to read each type from text, so the value goes
// through it.
absl::Status SetField(const std::string& path, std::string text,
                      pb::Message* request) {
  pb::Value json;
  pb::Value* leaf = &json;
  const pb::Descriptor* type = request->GetDescriptor();
  for (const absl::string_view part : absl::StrSplit(path, '.')) {
    const std::string name(part);
    const pb::FieldDescriptor* field =
        type == nullptr ? nullptr : type->FindFieldByName(name);
    if (field == nullptr) return NoSuchField(type);
    leaf = &(*leaf->mutable_struct_value()->mutable_fields())[name];
    if (field->is_repeated()) leaf = leaf->mutable_list_value()->add_values();
    type = field->message_type();
  }
  if (text.empty()) return absl::OkStatus();
  if (type == pb::Timestamp::descriptor()) {
    ASSIGN_OR_RETURN(const absl::Time time, ParseTime(text, absl::Now()));
    text = absl::FormatTime(time, absl::UTCTimeZone());
  }
  leaf->set_string_value(ToValidUtf8(text));
  const std::unique_ptr<pb::Message> one_field(request->New());
  RETURN_IF_ERROR(FromJson(ToJson(json), one_field.get()));
  request->MergeFrom(*one_field);
  return absl::OkStatus();
}

absl::Status Describe(const std::string& given, const std::string& value,
                      v1::PushRequest* run) {
  const std::string name = absl::StrReplaceAll(given, {{"-", "_"}});
  const absl::Span<const Setting> settings = Settings();
  const auto* setting = std::ranges::find(settings, name, &Setting::name);
  if (name == "id") {
    run->set_id(value);
  } else if (name == "source_name") {
    run->set_source_name(ToValidUtf8(value));
  } else if (name == "label") {
    return ApplyLabel(value, run);
  } else if (name == "attach") {
    return Invalid(
        "files cannot be attached over HTTP; use fleetprof push or fleetprof "
        "attach");
  } else if (setting == settings.end()) {
    return ApplyLabel(name + "=" + value, run);
  } else if (!value.empty()) {
    return setting->apply(name, value, run);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status SetFields(const Parameters& parameters, pb::Message* request) {
  for (const auto& [name, value] : parameters) {
    RETURN_IF_ERROR(About(name, SetField(name, value, request)));
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::PushRequest> DescribePush(const Parameters& parameters) {
  v1::PushRequest run;
  for (const auto& [name, value] : parameters) {
    RETURN_IF_ERROR(About(name, Describe(name, value, &run)));
  }
  return run;
}

}  // namespace fleetprof
