#include "bench/ingest/load.h"

#include <sqlite3.h>

#include "absl/time/clock.h"
#include "base/file.h"
#include "bench/support/must.h"
#include "fleetprof/v1/ingest.pb.h"
#include "proto/rpc/channel.h"
#include "schema/formats/decode.h"

namespace fleetprof::bench {
namespace {

std::atomic<uint64_t> next_serial = 0;

void InsertRows(uint64_t run, const Trace& trace, sqlite3_stmt* insert) {
  const Layout& layout = *trace.layout;
  for (const Block& block : layout.blocks) {
    size_t span = block.first_span;
    for (const Slot& slot : layout.shapes[block.shape]) {
      const EventKey& key = layout.keys[slot.key];
      sqlite3_bind_text(insert, 1, key.name.c_str(), -1, SQLITE_STATIC);
      int column = 2;
      for (const uint64_t value : {run, uint64_t{block.first_span},
                                   static_cast<uint64_t>(key.instruction),
                                   trace.starts[span], trace.durations[span]}) {
        sqlite3_bind_int64(insert, column++, static_cast<int64_t>(value));
      }
      if (sqlite3_step(insert) != SQLITE_DONE) Abandon("a row was not stored");
      sqlite3_reset(insert);
      ++span;
    }
  }
}

}  // namespace

Load::Load(const std::string& address, const Farm& farm, LoadSpec spec)
    : spec_(spec) {
  for (int i = 0; i < spec.connections; ++i) {
    agents_.emplace_back([this, address, &farm](const std::stop_token& stop) {
      Push(stop, address, farm);
    });
    // Paced agents do not all send at the same moment.
    if (spec.runs_a_second > 0)
      absl::SleepFor(absl::Seconds(1 / spec.runs_a_second));
  }
}

void Load::Push(const std::stop_token& stop, const std::string& address,
                const Farm& farm) {
  const auto channel = Connect({.address = address});
  const auto stream = channel->Open("Ingest/PushStream", absl::Hours(1));
  v1::PushStreamRequest request;
  v1::PushStreamResponse answer;
  std::set<std::string> skeletons;
  absl::Time due = absl::Now();
  bool started = false;
  for (int unanswered = 0; unanswered > 0 || !stop.stop_requested();) {
    if (unanswered < spec_.window && !stop.stop_requested()) {
      if (spec_.runs_a_second > 0) {
        absl::SleepFor(due - absl::Now());
        due += absl::Seconds(spec_.connections / spec_.runs_a_second);
      }
      spec_.by_skeleton ? farm.FillSplit(next_serial++, &skeletons, &request)
                        : farm.Fill(next_serial++, request.mutable_run());
      stream->Write(request);
      ++unanswered;
      continue;
    }
    if (!stream->Read(&answer)) Abandon(stream->Finish().ToString());
    if (answer.code() != 0) Abandon(answer.error());
    --unanswered;
    ++acknowledged_;
    if (!std::exchange(started, true)) ++started_;
  }
  stream->WritesDone();
  Must(stream->Finish());
}

double Load::RunsASecond(double seconds) const {
  do {
    absl::SleepFor(absl::Milliseconds(500));
  } while (started_ < spec_.connections);
  const uint64_t before = acknowledged_;
  const absl::Time start = absl::Now();
  absl::SleepFor(absl::Seconds(seconds));
  return static_cast<double>(acknowledged_ - before) /
         absl::ToDoubleSeconds(absl::Now() - start);
}

void Load::AwaitRuns(uint64_t count) const {
  while (acknowledged_ < count) absl::SleepFor(absl::Milliseconds(10));
}

void Load::Stop() {
  for (std::jthread& agent : agents_) agent.request_stop();
  agents_.clear();
}

double RowPerEventRunsASecond(const Farm& farm, double seconds) {
  constexpr int kRunsACommit = 16;
  const TempFolder folder = Must(TempFolder::Create());
  sqlite3* database = nullptr;
  sqlite3_open((folder.path() + "/rows.db").c_str(), &database);
  const auto execute = [&](const char* sql) {
    if (sqlite3_exec(database, sql, nullptr, nullptr, nullptr) != SQLITE_OK) {
      Abandon(sqlite3_errmsg(database));
    }
  };
  execute(
      "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
      "CREATE TABLE events (name, run, block, instruction, start, duration);"
      "CREATE INDEX events_by_run ON events (run)");
  sqlite3_stmt* insert = nullptr;
  sqlite3_prepare_v2(database, "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?)",
                     -1, &insert, nullptr);
  const absl::Time start = absl::Now();
  uint64_t runs = 0;
  while (absl::Now() - start < absl::Seconds(seconds)) {
    execute("BEGIN");
    for (int i = 0; i < kRunsACommit; ++i) {
      v1::PushRequest run;
      farm.Fill(++runs, &run);
      InsertRows(runs,
                 Must(DecodePayload(Bytes(std::move(*run.mutable_payload())))),
                 insert);
    }
    execute("COMMIT");
  }
  const double taken = absl::ToDoubleSeconds(absl::Now() - start);
  sqlite3_finalize(insert);
  sqlite3_close(database);
  return static_cast<double>(runs) / taken;
}

}  // namespace fleetprof::bench
