#include "analysis/ops/digest.h"

#include <algorithm>
#include <utility>

#include "base/status.h"

namespace fleetprof {

void OperatorDigest::Merge(OperatorDigest other) {
  tally.Add(other.tally);
  // What stays behind are the parts that both have.
  parts.merge(other.parts);
  for (const auto& [kind, theirs] : other.parts) {
    Part& part = parts.at(kind);
    part.inferences.Add(theirs.inferences);
    absl::string_view first = part.histograms;
    absl::string_view second = theirs.histograms;
    std::string both;
    while (!first.empty()) {
      LogHistogram row;
      row.MergePacked(&first);
      row.MergePacked(&second);
      row.Pack(&both);
    }
    both.shrink_to_fit();
    part.histograms = std::move(both);
  }
}

size_t OperatorDigest::Bytes() const {
  size_t bytes = sizeof(OperatorDigest);
  for (const auto& [kind, part] : parts) {
    bytes += sizeof(kind) + kind.program.size() + sizeof(part) +
             part.histograms.size() +
             kind.outline->bytes / kind.outline.use_count();
  }
  return bytes;
}

absl::StatusOr<size_t> DigestBuilder::Add(const RunView& view,
                                          OperatorReader& reader) {
  size_t new_rows = 0;
  const auto find = [&](const InferenceKind& kind) -> const OperatorTarget& {
    const auto [entry, added] = parts_.try_emplace(kind);
    OpenPart& part = entry->second;
    if (!added) return part.target;
    part.rows.resize(kind.outline->rows.size());
    part.target.inferences = &part.inferences;
    for (LogHistogram& row : part.rows) part.target.rows.push_back(&row);
    new_rows += part.rows.size();
    return part.target;
  };
  ASSIGN_OR_RETURN(const size_t grown, reader.Read(view, &tally_, find));
  return grown + new_rows * sizeof(LogHistogram);
}

OperatorDigest DigestBuilder::Finish() && {
  OperatorDigest digest = {.tally = std::move(tally_)};
  for (const auto& [kind, open] : parts_) {
    OperatorDigest::Part& part = digest.parts[kind];
    part.inferences = open.inferences;
    for (const LogHistogram& row : open.rows) row.Pack(&part.histograms);
    part.histograms.shrink_to_fit();
  }
  return digest;
}

}  // namespace fleetprof
