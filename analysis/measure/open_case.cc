#include "analysis/measure/open_case.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "absl/strings/str_format.h"
#include "analysis/layout_index.h"
#include "analysis/measure/readings.h"
#include "analysis/quantile.h"
#include "schema/metrics/table.h"

namespace fleetprof {
namespace {

using OpenCases = std::map<CaseIdentity, OpenCase>;

// Joining compares every pair of one model, backend and device type.
constexpr size_t kMostJoined = 256;
constexpr size_t kSignatureDigits = 8;

// Whether `vague` says nothing that `exact` does not.
bool Describes(const CaseIdentity& vague, const CaseIdentity& exact) {
  const bool method_may_differ =
      vague.key.method.empty() && (vague.only_loads || vague.trunk != 0);
  return &vague != &exact && (vague.only_loads || !exact.only_loads) &&
         (method_may_differ || vague.key.method == exact.key.method) &&
         (vague.program_sha256.empty() ||
          vague.program_sha256 == exact.program_sha256) &&
         (vague.trunk == 0 || vague.trunk == exact.trunk);
}

void Absorb(OpenCase from, OpenCase* into) {
  for (const auto& [launch, wrong] : from.wrong) into->wrong[launch] |= wrong;
  for (auto& [name, quantity] : from.quantities) {
    OpenCase::Quantity& own = into->quantities[name];
    own.Admit(*quantity.kind, quantity.tick);
    own.mixed |= quantity.mixed;
    own.readings.insert(own.readings.end(), quantity.readings.begin(),
                        quantity.readings.end());
  }
  into->operators.merge(from.operators);
}

bool Reaches(const CaseIdentity& extra, const CaseIdentity& target) {
  const CaseKey& from = extra.key;
  const CaseKey& to = target.key;
  return (from.backend.empty() || from.backend == to.backend) &&
         (extra.reach == CaseIdentity::kLaunch || from.method == to.method) &&
         (extra.program_sha256.empty() || target.program_sha256.empty() ||
          extra.program_sha256 == target.program_sha256);
}

// Gives the readings of `extra` to the cases of their launches, and returns
// those that none took.
OpenCase Spread(const CaseIdentity& identity, const OpenCase& extra,
                const std::multimap<uint32_t, OpenCases::value_type*>& cases) {
  OpenCase rest = {extra.signature, extra.program};
  for (const auto& [name, quantity] : extra.quantities) {
    for (const auto& [launch, value] : quantity.readings) {
      const auto give = [&](OpenCase& taker) {
        OpenCase::Quantity& own = taker.quantities[name];
        own.Admit(*quantity.kind, quantity.tick);
        own.mixed |= quantity.mixed;
        own.readings.emplace_back(launch, value);
        taker.wrong[launch] |= extra.wrong.at(launch);
      };
      bool taken = false;
      for (auto [at, end] = cases.equal_range(launch); at != end; ++at) {
        if (!Reaches(identity, at->second->first)) continue;
        give(at->second->second);
        taken = true;
      }
      if (!taken) give(rest);
    }
  }
  return rest;
}

// Memory, rates and scores that say nothing of what ran are about the cases of
// their launch. In a launch that has none they are a case themselves.
void SpreadExtras(OpenCases& open, CaseIdentity::Reach reach,
                  const Selector& selector) {
  std::vector<OpenCases::node_type> extras;
  for (auto at = open.begin(); at != open.end();) {
    const auto current = at++;
    if (current->first.reach == reach) extras.push_back(open.extract(current));
  }
  if (extras.empty()) return;
  std::multimap<uint32_t, OpenCases::value_type*> cases;
  for (auto& entry : open) {
    if (entry.first.reach != CaseIdentity::kOwn) continue;
    for (const auto& [launch, wrong] : entry.second.wrong) {
      cases.emplace(launch, &entry);
    }
  }
  for (OpenCases::node_type& extra : extras) {
    OpenCase rest = Spread(extra.key(), extra.mapped(), cases);
    CaseIdentity own = extra.key();
    own.reach = CaseIdentity::kOwn;
    if (rest.wrong.empty() || !selector.MatchesMethod(own.key.method) ||
        !selector.Allows("backend", own.key.backend)) {
      continue;
    }
    OpenCase& into =
        open.try_emplace(own, OpenCase{rest.signature, rest.program})
            .first->second;
    Absorb(std::move(rest), &into);
  }
}

// A run that lacks its program's hash or its method, or that only loaded, is of
// the one case that fits what it does say.
void JoinVague(OpenCases& open) {
  std::map<CaseKey, std::vector<const CaseIdentity*>> places;
  for (const auto& [identity, one] : open) {
    CaseKey place = identity.key;
    place.method.clear();
    places[place].push_back(&identity);
  }
  std::vector<std::pair<const CaseIdentity*, const CaseIdentity*>> joins;
  for (const auto& [place, all] : places) {
    if (all.size() > kMostJoined) continue;
    const auto described = [](const CaseIdentity* vague, auto among) {
      std::erase_if(among, [vague](const CaseIdentity* other) {
        return !Describes(*vague, *other);
      });
      return among;
    };
    std::vector<const CaseIdentity*> exact = all;
    std::erase_if(exact, [&](const CaseIdentity* one) {
      return !described(one, all).empty();
    });
    for (const CaseIdentity* one : all) {
      const auto fits = described(one, exact);
      if (fits.size() == 1) joins.emplace_back(one, fits.front());
    }
  }
  for (const auto& [from, into] : joins) {
    Absorb(std::move(open.extract(*from).mapped()), &open.at(*into));
  }
}

// Leaves a launch's readings from its turns, without the first of each, which
// found the other build's data in the caches. Gives each turn's median. Where
// only some inferences are in this case, it takes them all and shares them out.
std::vector<double> KeepTurns(const Launch& launch,
                              std::vector<double>& readings) {
  const size_t count = launch.turn_count;
  if (count == 0 || readings.size() < count) return {};
  const bool whole = readings.size() >= count * launch.turn_length;
  const size_t used = whole ? count * launch.turn_length : readings.size();
  const auto first = readings.end() - static_cast<ptrdiff_t>(used);
  const int dropped = whole && launch.turn_length > 1 ? 1 : 0;
  std::vector<double> kept;
  std::vector<double> medians;
  for (size_t turn = 0; turn < count; ++turn) {
    const auto begin = first + static_cast<ptrdiff_t>(turn * used / count);
    const auto end = first + static_cast<ptrdiff_t>((turn + 1) * used / count);
    kept.insert(kept.end(), begin + dropped, end);
    medians.push_back(Median({begin + dropped, end}));
  }
  readings = std::move(kept);
  return medians;
}

void AddSeries(const std::string& name, bool aggregate,
               OpenCase::Quantity quantity,
               const std::map<uint32_t, size_t>& positions, Case* closed) {
  std::vector<std::pair<Metric, Series*>> open;
  for (const Metric& metric : MetricsOf(name, aggregate)) {
    Series& series =
        closed->metrics
            .try_emplace(std::string(metric.name), Series{*quantity.kind})
            .first->second;
    series.tick = std::max(series.tick, quantity.tick);
    series.mixed |= quantity.mixed || series.kind != *quantity.kind;
    if (series.mixed) series.values.clear();
    series.values.resize(positions.size(), NAN);
    if (!series.mixed) open.emplace_back(metric, &series);
  }
  auto& readings = quantity.readings;
  const auto launch_of = &std::pair<uint32_t, double>::first;
  if (!std::ranges::is_sorted(readings, {}, launch_of)) {
    std::ranges::stable_sort(readings, {}, launch_of);
  }
  std::vector<double> own;
  for (auto next = readings.begin(); next != readings.end(); own.clear()) {
    const uint32_t launch = next->first;
    for (; next != readings.end() && next->first == launch; ++next) {
      own.push_back(next->second);
    }
    // Each run that does not say where it stands in its launch claims one.
    if (name == kFirstInference) own.resize(1);
    const size_t at = positions.at(launch);
    const std::vector<double> turns = KeepTurns(*closed->launches[at], own);
    std::ranges::sort(own);
    for (const auto& [metric, series] : open) {
      series->values[at] = StatisticOf(own, metric);
      if (turns.empty() || metric.statistic != Metric::Statistic::kMedian) {
        continue;
      }
      series->turns.resize(positions.size());
      series->turns[at] = turns;
    }
  }
}

Case Close(const CaseIdentity& identity, OpenCase open,
           const std::vector<std::shared_ptr<Launch>>& launches) {
  Case closed = {.key = identity.key, .program = std::move(open.program)};
  closed.key.signature = std::move(open.signature);
  std::map<uint32_t, size_t> positions;
  closed.launches.reserve(open.wrong.size());
  for (const auto& [launch, wrong] : open.wrong) {
    positions.emplace_hint(positions.end(), launch, closed.launches.size());
    closed.launches.push_back(launches[launch]);
    closed.wrong.push_back(wrong);
  }
  for (auto& [name, quantity] : open.quantities) {
    AddSeries(name.first, name.second, std::move(quantity), positions, &closed);
  }
  for (auto& [key, operators] : open.operators) {
    const auto& [phase, launch] = key;
    if (!positions.contains(launch)) continue;
    std::vector<OperatorTimes>& times = closed.operators[phase];
    times.resize(positions.size());
    times[positions[launch]] = {
        operators.list,
        std::move(operators.medians).Finish(operators.list->size())};
  }
  return closed;
}

// Leaves signatures only where it takes them, and makes those differ.
void TellApart(std::vector<Case>& cases) {
  std::map<CaseKey, std::vector<Case*>> namesakes;
  for (Case& one : cases) {
    CaseKey key = one.key;
    key.signature.clear();
    namesakes[key].push_back(&one);
  }
  for (const auto& [key, all] : namesakes) {
    if (all.size() == 1 && !key.method.empty()) all[0]->key.signature.clear();
    std::multiset<std::string> signatures;
    for (const Case* one : all) signatures.insert(one->key.signature);
    for (Case* one : all) {
      if (signatures.count(one->key.signature) == 1) continue;
      one->key.signature =
          absl::StrFormat("%016x", StableHash(absl::StrCat(one->program.sha256,
                                                           one->program.trunk,
                                                           one->only_loads())))
              .substr(kSignatureDigits);
    }
  }
}

}  // namespace

void OpenCase::Quantity::Admit(const MetricKind& theirs, double their_tick) {
  if (!kind) kind = theirs;
  mixed |= *kind != theirs;
  tick = std::max(tick, their_tick);
}

std::vector<Case> CloseCases(
    OpenCases open, const std::vector<std::shared_ptr<Launch>>& launches,
    const Selector& selector) {
  SpreadExtras(open, CaseIdentity::kMethod, selector);
  SpreadExtras(open, CaseIdentity::kLaunch, selector);
  if (open.size() > 1) JoinVague(open);
  std::vector<Case> cases;
  cases.reserve(open.size());
  for (auto& [identity, one] : open) {
    cases.push_back(Close(identity, std::move(one), launches));
  }
  TellApart(cases);
  std::ranges::sort(cases, {}, &Case::key);
  return cases;
}

}  // namespace fleetprof
