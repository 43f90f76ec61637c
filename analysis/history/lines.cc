#include "analysis/history/lines.h"

#include <algorithm>
#include <iterator>

#include "absl/container/flat_hash_map.h"

namespace fleetprof {
namespace {

// Gives each of `cases` that matches the latest part of one of `candidates` to
// that line, and leaves the others.
void Continue(const std::vector<Line*>& candidates, size_t position,
              bool by_program, std::vector<const Case*>* cases) {
  if (candidates.empty() || cases->empty()) return;
  std::vector<const Case*> latest;
  absl::flat_hash_map<const Case*, Line*> lines;
  for (Line* line : candidates) {
    lines[latest.emplace_back(line->parts.back().samples)] = line;
  }
  const std::vector<Match> matches = MatchCases(latest, *cases);
  cases->clear();
  for (const Match& match : matches) {
    if (match.head == nullptr) continue;
    if (match.base == nullptr ||
        (by_program &&
         match.base->program.trunk != match.head->program.trunk)) {
      cases->push_back(match.head);
    } else {
      lines[match.base]->parts.push_back({match.head, position});
    }
  }
}

std::vector<Line> LinesIn(const Place& place, bool by_program) {
  std::vector<Line> lines;
  size_t last_measured = 0;
  for (size_t position = 0; position < place.size(); ++position) {
    std::vector<const Case*> cases;
    for (const Case& one : place[position].cohort->launches.cases) {
      cases.push_back(&one);
    }
    if (cases.empty()) continue;
    // The build before has the first claim, as in a comparison with it.
    std::vector<Line*> running;
    std::vector<Line*> paused;
    for (Line& line : lines) {
      (line.parts.back().position == last_measured ? running : paused)
          .push_back(&line);
    }
    Continue(running, position, by_program, &cases);
    Continue(paused, position, by_program, &cases);
    for (const Case* one : cases) {
      lines.push_back({.place = &place, .parts = {{one, position}}});
    }
    last_measured = position;
  }
  for (Line& line : lines) {
    line.key = line.parts.back().samples->key;
    line.end = line.parts.back().position;
  }
  return lines;
}

// Lets lines end in the builds that only failed, and adds a line for failures
// that are of none.
void FollowFailures(const Place& place, std::vector<Line>* lines) {
  for (size_t position = 0; position < place.size(); ++position) {
    for (const Failure& failure : place[position].cohort->launches.failures) {
      if (std::ranges::none_of(*lines, [&](const Line& line) {
            return failure.Concerns(line.key);
          })) {
        lines->push_back({failure.key, &place, {}, position});
        lines->back().key.unit = v1::UNIT_UNSPECIFIED;
      }
    }
  }
  for (Line& line : *lines) {
    for (size_t next = line.end + 1; next < place.size(); ++next) {
      if (line.IsPassedOverAt(next)) break;
      if (line.FailedAt(next)) line.end = next;
    }
  }
}

}  // namespace

bool Line::IsPassedOverAt(size_t position) const {
  return !FailedAt(position) &&
         std::ranges::any_of(CohortAt(position).launches.cases,
                             [this](const Case& one) {
                               return one.key.backend == key.backend;
                             });
}

bool Line::FailedAt(size_t position) const {
  return std::ranges::any_of(
      CohortAt(position).launches.failures,
      [this](const Failure& failure) { return failure.Concerns(key); });
}

std::vector<Line> LinesOf(const History& history, bool by_program) {
  std::vector<Line> all;
  for (const auto& [key, place] : history.places) {
    std::vector<Line> lines = LinesIn(place, by_program);
    FollowFailures(place, &lines);
    std::ranges::move(lines, std::back_inserter(all));
  }
  return all;
}

LatestVerdicts::LatestVerdicts(const History& history, const Policy& policy)
    : policy_(policy) {
  for (const auto& [key, place] : history.places) {
    for (const DatedCohort& dated : place) {
      const std::string& build = dated.cohort->key.build;
      if (build.empty()) continue;
      sides_.try_emplace({key.branch, build}, Side{build, key.branch})
          .first->second.parts.push_back(&dated.cohort->launches);
    }
  }
}

LatestVerdicts::Latest LatestVerdicts::Of(const Line& line) {
  const CohortKey& head = line.CohortAt(line.end).key;
  if (head.build.empty()) return {};
  Latest latest;
  Match own;
  for (const LinePart& part : line.parts) {
    const std::string& build = line.CohortAt(part.position).key.build;
    if (part.position == line.end) {
      own.head = part.samples;
    } else if (!build.empty()) {
      own.base = part.samples;
      latest.previous_build = build;
    }
  }
  const BuildId head_id = {head.branch, head.build};
  // A line that begins here may yet be a form of a case that the base has.
  std::string base = latest.previous_build;
  if (base.empty() && own.head != nullptr && line.end > 0) {
    base = line.CohortAt(line.end - 1).key.build;
  }
  const auto [entry, added] = judgements_.try_emplace({head_id, base});
  if (added) {
    entry->second =
        Judge(sides_[{head.branch, base}], sides_[head_id], policy_);
  }
  const Failure any_failure = {line.key};
  for (const Ruling& ruling : entry->second.rulings) {
    const bool found = own.head != nullptr ? ruling.match.head == own.head
                       : own.base != nullptr
                           ? ruling.match.base == own.base
                           : any_failure.Concerns(KeyOf(ruling.cell));
    if (!found) continue;
    latest.cell = &ruling.cell;
    if (ruling.match.base != nullptr) latest.previous_build = base;
    break;
  }
  return latest;
}

}  // namespace fleetprof
