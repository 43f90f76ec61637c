#include "schema/log/json.h"

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "rapidjson/error/en.h"
#include "rapidjson/memorystream.h"

namespace fleetprof {

absl::Status TakeJsonObject(absl::string_view* text,
                            rapidjson::Document* object) {
  constexpr size_t kMaxBytes = 8 * kMiB;
  const absl::string_view json = text->substr(0, kMaxBytes);
  rapidjson::MemoryStream stream(json.data(), json.size());
  object->ParseStream<rapidjson::kParseIterativeFlag |
                      rapidjson::kParseStopWhenDoneFlag |
                      rapidjson::kParseNanAndInfFlag>(stream);
  if (!object->HasParseError() && object->IsObject()) {
    text->remove_prefix(stream.Tell());
    return absl::OkStatus();
  }
  if (stream.Tell() == kMaxBytes) {
    return Invalid("its JSON is larger than the limit of ",
                   FormatBytes(kMaxBytes));
  }
  if (stream.Tell() == json.size()) {
    return Invalid("its JSON is cut short; it must be whole on one line");
  }
  return Invalid(
      "its JSON is malformed at '",
      Printable(Shorten(json.substr(object->GetErrorOffset(), 80), 20)), "': ",
      absl::AsciiStrToLower(absl::StripSuffix(
          rapidjson::GetParseError_En(object->GetParseError()), ".")));
}

const rapidjson::Value* FindMember(const rapidjson::Value& object,
                                   const char* name) {
  const auto member = object.FindMember(name);
  return member == object.MemberEnd() || member->value.IsNull()
             ? nullptr
             : &member->value;
}

}  // namespace fleetprof
