#include "tests/storage/stores.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <random>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "analysis/load_run.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/status.h"
#include "storage/postgres/connection.h"
#include "storage/sqlite/connection.h"
#include "storage/sqlite/sqlite_store.h"

namespace fleetprof::testing {
namespace {

// Runs engines.py, and puts the settings that it prints in the environment.
class Servers {
 public:
  Servers() {
    std::array<int, 2> input = {};
    std::array<int, 2> output = {};
    EXPECT_EQ(pipe2(input.data(), O_CLOEXEC), 0);
    EXPECT_EQ(pipe2(output.data(), O_CLOEXEC), 0);
    lifeline_ = Descriptor(input[1]);
    const Descriptor settings(output[0]);
    Spawn(Descriptor(input[0]), Descriptor(output[1]));
    std::string text = "\n";
    char next = 0;
    while (!absl::EndsWith(text, "\n\n") &&
           read(settings.get(), &next, 1) == 1) {
      text += next;
    }
    EXPECT_TRUE(absl::EndsWith(text, "\n\n")) << "the servers did not start";
    for (const auto line : absl::StrSplit(text, '\n', absl::SkipEmpty())) {
      const std::pair<std::string, std::string> setting =
          absl::StrSplit(line, absl::MaxSplits('=', 1));
      setenv(setting.first.c_str(), setting.second.c_str(), 1);
      settings_.insert(setting);
    }
  }

  ~Servers() {
    lifeline_ = Descriptor();
    if (child_ > 0) waitpid(child_, nullptr, 0);
  }

  // Empty if that server is not installed.
  static std::string Setting(const std::string& name) {
    static Servers servers;
    return servers.settings_[name];
  }

 private:
  void Spawn(const Descriptor& input, const Descriptor& output) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input.get(), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output.get(), STDOUT_FILENO);
    std::string python = "python3";
    std::string script = "tests/end_to_end/engines.py";
    const std::array<char*, 3> words = {python.data(), script.data(), nullptr};
    EXPECT_EQ(posix_spawnp(&child_, words[0], &actions, nullptr, words.data(),
                           environ),
              0);
    posix_spawn_file_actions_destroy(&actions);
  }

  pid_t child_ = 0;
  Descriptor lifeline_;
  std::map<std::string, std::string> settings_;
};

}  // namespace

std::string EngineName(const ::testing::TestParamInfo<Engine>& info) {
  return std::array{"Sqlite", "Postgres", "PostgresAndS3"}.at(
      static_cast<size_t>(info.param));
}

bool Have(Engine engine) {
  if (engine == Engine::kSqlite ||
      !Servers::Setting(engine == Engine::kPostgres ? "FLEETPROF_TEST_POSTGRES"
                                                    : "FLEETPROF_TEST_BUCKET")
           .empty()) {
    return true;
  }
  const char* ci = std::getenv("CI");
  if (ci != nullptr && std::string(ci) == "true") {
    ADD_FAILURE() << "CI needs PostgreSQL and SeaweedFS";
  }
  return false;
}

Place Place::New(Engine engine) {
  if (engine == Engine::kSqlite) return {.folder = NewFolder()};
  const std::string name = "store" + RandomId();
  const std::string server = Servers::Setting("FLEETPROF_TEST_POSTGRES");
  EXPECT_OK(Place{{server}}.Tamper("CREATE DATABASE " + name));
  return {{server.substr(0, server.rfind('/') + 1) + name,
           engine == Engine::kPostgres
               ? ""
               : Servers::Setting("FLEETPROF_TEST_BUCKET") + "/" + name}};
}

absl::StatusOr<std::unique_ptr<sql::Store>> Place::Open(
    StoreOptions options) const {
  options.folder = folder.empty() ? NewFolder() : folder;
  return OpenStore(address, options);
}

absl::Status Place::Tamper(const std::string& sql) const {
  if (folder.empty()) {
    ASSIGN_OR_RETURN(const auto connection,
                     postgres::Connection::Open(address.database, "BEGIN"));
    return connection->Script(sql);
  }
  ASSIGN_OR_RETURN(const auto connection,
                   sqlite::Connection::Open(folder + "/" + kDatabaseFile,
                                            sql::Access::kWrite));
  return connection->Script(sql);
}

std::string Dump(int variant) {
  return Slurp(absl::StrCat("examples/samples/base/base_0", variant, ".etdp"));
}

std::string Noise(size_t bytes, uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<uint64_t> words(bytes / sizeof(uint64_t) + 1);
  for (uint64_t& word : words) word = random();
  return {reinterpret_cast<const char*>(words.data()), bytes};
}

std::string ChromeTrace(int variant, size_t noise) {
  return absl::StrCat(
      R"({"note": ")", absl::Base64Escape(Noise(noise, variant)),
      R"(", "traceEvents": [{"name": "conv", "ph": "X", )",
      R"("pid": 1, "tid": 1, "ts": 1, "dur": )", 5 + variant, "}]}");
}

EncodedRun MakeRun(const std::string& id, const LabelMap& labels,
                   const std::string& payload) {
  Submission submission = {.payload = Bytes(payload)};
  submission.run.set_id(id);
  submission.run.mutable_labels()->insert(labels.begin(), labels.end());
  if (payload.empty()) {
    for (const int time : {900, 700, 800}) {
      submission.run.add_inference_times_ns(time);
    }
  }
  return EncodeRun(LoadRun(std::move(submission)).value());
}

absl::StatusOr<v1::Artifact> Upload(ArtifactStore& store,
                                    const std::string& content,
                                    v1::ArtifactKind kind,
                                    const std::string& program) {
  v1::Artifact artifact;
  artifact.set_sha256(Sha256Hex(content));
  artifact.set_kind(kind);
  artifact.set_name("file");
  artifact.set_size_bytes(content.size());
  artifact.set_program_sha256(program);
  ASSIGN_OR_RETURN(const auto writer, store.NewArtifact());
  RETURN_IF_ERROR(writer->Append(content));
  RETURN_IF_ERROR(writer->Commit(artifact.sha256()));
  return artifact;
}

std::vector<std::string> Ids(RunStore& store, const RunFilter& filter,
                             Order order) {
  std::vector<std::string> ids;
  EXPECT_OK(store.List(filter, order, [&](Sequence, const v1::Run& run) {
    ids.push_back(run.id());
    return true;
  }));
  return ids;
}

std::vector<Sequence> Sequences(RunStore& store, const RunFilter& filter) {
  std::vector<Sequence> runs;
  EXPECT_OK(store.List(filter, Order::kOldestFirst,
                       [&](Sequence run, const v1::Run&) {
                         runs.push_back(run);
                         return true;
                       }));
  return runs;
}

RunFilter Where(const std::string& selector) {
  return {.selector = Selector::Parse(selector).value()};
}

}  // namespace fleetprof::testing
