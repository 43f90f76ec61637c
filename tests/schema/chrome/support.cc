#include "tests/schema/chrome/support.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "analysis/load_run.h"
#include "base/hash.h"
#include "google/protobuf/util/json_util.h"
#include "tests/support/support.h"

namespace fleetprof::testing {

absl::StatusOr<LoadedRun> Import(const std::string& payload,
                                 const Given& given) {
  Submission submission;
  submission.payload = Bytes(payload);
  submission.run.mutable_context()->set_inference_span(given.inference_span);
  (*submission.run.mutable_labels())["method"] = given.method;
  if (!given.database.empty()) {
    v1::Artifact& artifact = *submission.run.add_artifacts();
    artifact.set_kind(v1::ARTIFACT_KIND_VELA_DATABASE);
    artifact.set_name("m_debug.xml");
    artifact.set_sha256(Sha256Hex(given.database));
    submission.attachments.push_back({artifact, Bytes(given.database)});
  }
  return LoadRun(std::move(submission));
}

std::vector<std::string> Outline(const Trace& trace, size_t block) {
  const Layout& layout = *trace.layout;
  const Shape& shape = layout.shapes[layout.blocks.at(block).shape];
  std::vector<std::string> lines;
  for (size_t i = 0; i < shape.size(); ++i) {
    std::string line;
    for (int32_t at = shape[i].parent; at >= 0; at = shape[at].parent) {
      line += ' ';
    }
    const EventKey& key = layout.keys[shape[i].key];
    absl::StrAppend(&line, key.name, key.role == Role::kOperator ? "*" : "",
                    key.on_host ? "" : "~", " ",
                    trace.durations[layout.blocks[block].first_span + i]);
    lines.push_back(line);
  }
  return lines;
}

std::map<std::string, uint64_t> SelfTimes(const LoadedRun& run, size_t block) {
  const Block& chosen = run.trace.layout->blocks.at(block);
  const ShapeIndex& shape = run.index->shapes[chosen.shape];
  std::vector<uint64_t> times;
  OperatorSelfTimes(shape, run.trace.durations.data() + chosen.first_span,
                    &times);
  std::map<std::string, uint64_t> by_name;
  for (size_t i = 0; i < times.size(); ++i) {
    const Operator& op = run.index->operators[shape.occurrences[i].op];
    if (op.on_host) by_name[op.name] += times[i];
  }
  return by_name;
}

google::protobuf::Map<std::string, google::protobuf::Value> ReadJson(
    const std::string& path) {
  google::protobuf::Struct object;
  EXPECT_TRUE(
      google::protobuf::util::JsonStringToMessage(Slurp(path), &object).ok());
  return object.fields();
}

}  // namespace fleetprof::testing
