#include "schema/etrecord/etrecord.h"

#include <algorithm>
#include <functional>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "rapidjson/document.h"
#include "schema/etrecord/graph.h"
#include "schema/etrecord/zip.h"

namespace fleetprof {
namespace {

constexpr char kMarkMember[] = "ETRECORD_V0";
constexpr char kHandlesMember[] = "debug_handle_map";
constexpr char kDelegatesMember[] = "delegate_map";
constexpr char kGraphMember[] = "edge_dialect_exported_program";

constexpr size_t kMaxJsonBytes = 512 * kMiB;
constexpr size_t kMaxMapBytes = 32 * kMiB;

bool IsNeededMember(absl::string_view name) {
  if (!absl::StartsWith(name, kGraphMember)) {
    return name == kMarkMember || name == kHandlesMember ||
           name == kDelegatesMember;
  }
  return !absl::EndsWith(name, "_state_dict") &&
         !absl::EndsWith(name, "_constants") &&
         !absl::EndsWith(name, "_example_inputs");
}

absl::StatusOr<ZipMembers> ReadNeededMembers(absl::string_view data) {
  ASSIGN_OR_RETURN(ZipMembers members,
                   ReadZip(data, IsNeededMember, kMaxJsonBytes));
  if (!members.contains(kMarkMember)) {
    return Invalid("a zip file, but not an ETRecord: it has no member ",
                   kMarkMember);
  }
  return members;
}

// Visits the members of `value`, if it is an object.
void ForEachMember(const rapidjson::Value& value,
                   const std::function<void(const std::string&,
                                            const rapidjson::Value&)>& visit) {
  if (!value.IsObject()) return;
  for (const auto& member : value.GetObject()) {
    visit(ToValidUtf8({member.name.GetString(), member.name.GetStringLength()}),
          member.value);
  }
}

// One handle or a list of them.
DebugHandles ToHandles(const rapidjson::Value& value) {
  DebugHandles handles;
  if (value.IsInt64()) handles.push_back(value.GetInt64());
  if (!value.IsArray()) return handles;
  for (const rapidjson::Value& item : value.GetArray()) {
    if (item.IsInt64()) handles.push_back(item.GetInt64());
  }
  std::sort(handles.begin(), handles.end());
  handles.erase(std::unique(handles.begin(), handles.end()), handles.end());
  return handles;
}

RecordedDelegate ToDelegate(const rapidjson::Value& value) {
  RecordedDelegate delegate;
  ForEachMember(value, [&](const auto& key, const auto& field) {
    if (key == "name" && field.IsString()) {
      delegate.backend = ToValidUtf8(field.GetString());
    }
    if (key != "delegate_map") return;
    ForEachMember(field, [&](const auto& id, const auto& handles) {
      delegate.handles[id] = ToHandles(handles);
    });
  });
  return delegate;
}

// Visits the entries of a member that is keyed by method, then by instruction.
absl::Status ForEachInstruction(
    const ZipMembers& members, const std::string& name,
    const std::function<void(const std::string&, int32_t,
                             const rapidjson::Value&)>& visit) {
  const auto member = members.find(name);
  if (member == members.end()) return absl::OkStatus();
  if (member->second.size() > kMaxMapBytes) {
    return Invalid(name, " is larger than ", FormatBytes(kMaxMapBytes));
  }
  rapidjson::Document document;
  document.Parse<rapidjson::kParseIterativeFlag>(member->second.c_str());
  if (document.HasParseError()) {
    return Invalid(name, ": bad JSON at byte ", document.GetErrorOffset());
  }
  ForEachMember(document, [&](const auto& method, const auto& instructions) {
    ForEachMember(instructions, [&](const auto& key, const auto& value) {
      if (int32_t id = 0; absl::SimpleAtoi(key, &id)) visit(method, id, value);
    });
  });
  return absl::OkStatus();
}

}  // namespace

bool IsZip(absl::string_view data) {
  return absl::StartsWith(data, "PK\x03\x04");
}

absl::StatusOr<EtRecord> ReadEtRecord(absl::string_view data) {
  ASSIGN_OR_RETURN(const ZipMembers members, ReadNeededMembers(data));
  EtRecord record;
  RETURN_IF_ERROR(ForEachInstruction(
      members, kHandlesMember,
      [&](const auto& method, int32_t id, const auto& value) {
        record.methods[method].handles[id] = ToHandles(value);
      }));
  RETURN_IF_ERROR(ForEachInstruction(
      members, kDelegatesMember,
      [&](const auto& method, int32_t id, const auto& value) {
        record.methods[method].delegates[id] = ToDelegate(value);
      }));
  for (auto& [name, method] : record.methods) {
    auto graph = members.find(absl::StrCat(kGraphMember, "/", name));
    // Up to ExecuTorch 1.1, a record holds the graph of one method.
    if (graph == members.end() &&
        (name == "forward" || record.methods.size() == 1)) {
      graph = members.find(kGraphMember);
    }
    if (graph == members.end()) continue;
    ASSIGN_OR_RETURN(method.nodes,
                     About(graph->first, ReadGraph(graph->second)));
  }
  return record;
}

absl::StatusOr<std::string> ExtractEtRecord(absl::string_view data) {
  ASSIGN_OR_RETURN(const ZipMembers members, ReadNeededMembers(data));
  return WriteZip(members);
}

}  // namespace fleetprof
