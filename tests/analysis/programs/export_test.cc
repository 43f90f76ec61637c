#include "analysis/export/export.h"

#include <map>
#include <random>
#include <string>
#include <vector>

#include "analysis/export/timeline.h"
#include "gtest/gtest.h"
#include "rapidjson/document.h"
#include "tests/analysis/programs/runs.h"
#include "tests/support/support.h"

namespace fleetprof::testing {
namespace {

std::string Exported(const char* format, const LoadedRun& loaded) {
  std::string text;
  ExportJob job = {.write = [&text](absl::string_view data) {
    text.append(data.data(), data.size());
    return absl::OkStatus();
  }};
  EXPECT_OK(ExportFile(**FindExportFormat(format), loaded, &job));
  return text;
}

TEST(ExportTest, TimelineUndoesWrapsInsideAndBetweenBlocks) {
  TraceBuilder builder("etdump", RawUnit::kUnknown);
  const uint32_t total =
      builder.Intern({.name = "total", .role = Role::kTotal});
  const uint32_t op = builder.Intern({.name = "op", .role = Role::kOperator});
  builder.AddSpan({op, 1}, 20, 10);
  builder.AddSpan({total}, (1ULL << 32) - 100, 200);
  ASSERT_OK(builder.EndBlock({}));
  builder.AddSpan({total}, 400, 200);
  ASSERT_OK(builder.EndBlock({}));
  const LoadedRun loaded = RunOf(std::move(builder));
  const Timeline timeline(loaded);
  EXPECT_EQ(timeline.Start(1), 0);
  EXPECT_EQ(timeline.Start(0), 120);
  EXPECT_EQ(timeline.Start(2), 500);
}

TEST(ExportTest, SlicesOfAThreadNeverPartlyOverlap) {
  std::mt19937 random(2);
  TraceBuilder builder("chrome", RawUnit::kNanoseconds);
  const uint32_t key = builder.Intern({.name = "op", .role = Role::kOperator});
  for (int block = 0; block < 20; ++block) {
    for (int32_t i = 0; i < 15; ++i) {
      const int32_t parent = static_cast<int32_t>(random() % (i + 1)) - 1;
      builder.AddSpan({key, parent}, 1000 * (random() % 200),
                      1000 * (random() % 30));
    }
    ASSERT_OK(builder.EndBlock({}));
  }
  rapidjson::Document trace;
  trace.Parse(Exported("chrome", RunOf(std::move(builder))).c_str());
  std::map<int, std::vector<std::pair<double, double>>> threads;
  int slices = 0;
  for (const auto& event : trace["traceEvents"].GetArray()) {
    if (std::string(event["ph"].GetString()) != "X") continue;
    ++slices;
    const double start = event["ts"].GetDouble();
    const double end = start + event["dur"].GetDouble();
    auto& earlier = threads[event["tid"].GetInt()];
    for (const auto& [from, to] : earlier) {
      ASSERT_TRUE(from <= start && (to <= start || end <= to));
    }
    earlier.emplace_back(start, end);
  }
  EXPECT_EQ(slices, 300);
}

TEST(ExportTest, NamesStayTextInASpreadsheet) {
  TraceBuilder builder("etdump", RawUnit::kUnknown);
  builder.AddSpan({builder.Intern({.name = "=SUM(A1,\"x\")"})}, 0, 7);
  ASSERT_OK(builder.EndBlock({.name = "@block"}));
  const std::string csv = Exported("csv", RunOf(std::move(builder)));
  EXPECT_EQ(csv.substr(csv.find('\n') + 1),
            "0,'@block,,,span,\"'=SUM(A1,\"\"x\"\")\",,,ns,0,7,7,,,,,\n");
}

TEST(ExportTest, NoFileOfAFolderLiesOutsideIt) {
  const ExportFormat format = {
      .folder = [](const LoadedRun& loaded)
          -> absl::StatusOr<std::vector<ExportedFile>> {
        return std::vector<ExportedFile>{{.path = loaded.run.source_name()}};
      }};
  LoadedRun loaded;
  for (const char* path : {"../a", "/a", "a/../../b", ""}) {
    loaded.run.set_source_name(path);
    EXPECT_FAILS(ExportFolder(format, loaded), kInvalidArgument,
                 "outside the folder");
  }
  loaded.run.set_source_name("modules/a..b");
  EXPECT_OK(ExportFolder(format, loaded));
}

}  // namespace
}  // namespace fleetprof::testing
