#include "analysis/ops/digest.h"

#include <algorithm>
#include <utility>

#include "analysis/ops/digest.pb.h"
#include "base/status.h"

namespace fleetprof {

std::string OperatorDigest::Encode() const {
  stored::Digest kept;
  for (const auto& [kind, part] : parts) {
    stored::Digest::Part& own = *kept.add_parts();
    own.set_outline(EncodeOutline(*kind.outline));
    own.set_method(kind.method);
    own.set_program(kind.program);
    own.set_unit(kind.unit);
    own.set_phase(kind.phase);
    own.set_inference_count(part.inferences.count);
    own.set_inference_total(part.inferences.total);
    own.set_histograms(part.histograms);
  }
  for (const auto count : LaunchTally::kCounts)
    kept.add_tally(tally.launches.*count);
  for (const std::string& problem : tally.launches.naming_problems) {
    kept.add_naming_problems(problem);
  }
  kept.set_warmups(tally.warmups);
  kept.set_without_operators(tally.without_operators);
  return kept.SerializeAsString();
}

OperatorDigest OperatorDigest::Decode(absl::string_view data) {
  stored::Digest kept;
  kept.ParseFromArray(data.data(), static_cast<int>(data.size()));
  OperatorDigest digest = {
      .tally = {.warmups = kept.warmups(),
                .without_operators = kept.without_operators()}};
  for (stored::Digest::Part& own : *kept.mutable_parts()) {
    digest.parts[{DecodeOutline(own.outline()), own.method(), own.program(),
                  static_cast<v1::Unit>(own.unit()),
                  static_cast<v1::Phase>(own.phase())}] = {
        {own.inference_count(), own.inference_total()},
        std::move(*own.mutable_histograms())};
  }
  LaunchTally& tally = digest.tally.launches;
  for (int i = 0; i < kept.tally_size(); ++i)
    tally.*LaunchTally::kCounts[i] = kept.tally(i);
  tally.naming_problems.insert(kept.naming_problems().begin(),
                               kept.naming_problems().end());
  return digest;
}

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
