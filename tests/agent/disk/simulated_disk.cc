#include "tests/agent/disk/simulated_disk.h"

#include <algorithm>
#include <cerrno>
#include <random>
#include <utility>

namespace fleetprof::testing {
namespace {

using spool::Error;
using spool::SystemError;

// The root's path is empty.
std::string FolderOf(const std::string& path) {
  return path.substr(0, path.rfind('/'));
}

}  // namespace

class SimulatedDisk::OpenFile : public spool::File {
 public:
  OpenFile(SimulatedDisk& disk, std::string path)
      : disk_(disk), path_(std::move(path)), node_(disk.names_.at(path_)) {}

  Error Size(uint64_t* size) override {
    *size = node_->content.size();
    return {};
  }

  Error Read(uint64_t offset, size_t size, std::string* data) override {
    if (offset + size > node_->content.size()) {
      return {EBADMSG, path_ + ": it is cut short"};
    }
    *data = node_->content.substr(offset, size);
    return {};
  }

  Error Write(uint64_t offset, std::string_view data) override {
    if (Error error = disk_.Step(path_)) return error;
    std::string& content = node_->content;
    if (offset + data.size() > content.size()) {
      uint64_t used = offset + data.size() - content.size();
      for (const auto& [name, node] : disk_.names_) {
        used += node->content.size();
      }
      if (used > disk_.capacity_bytes) return SystemError(ENOSPC, path_);
      content.resize(offset + data.size());
    }
    content.replace(offset, data.size(), data);
    return {};
  }

  Error Sync() override {
    if (Error error = disk_.Step(path_)) return error;
    if (disk_.syncs_files) node_->synced = node_->content;
    return {};
  }

 private:
  SimulatedDisk& disk_;
  const std::string path_;
  const std::shared_ptr<Node> node_;
};

void SimulatedDisk::Change::ApplyTo(Names& names) const {
  names.erase(from);
  if (!to.empty()) names[to] = node;
}

void SimulatedDisk::Restart(Loss loss, uint32_t seed) {
  dies_at_step = fails_at_step = kNever;
  if (loss == Loss::kNothing) return;
  std::mt19937 random(seed);
  for (const Change& change : std::exchange(unsynced_, {})) {
    if (loss == Loss::kContent ||
        (loss == Loss::kRandom && random() % 2 == 0)) {
      change.ApplyTo(synced_names_);
    }
  }
  names_.clear();
  for (const auto& [path, node] : synced_names_) {
    if (!HasFolder(FolderOf(path))) continue;
    std::string kept = node->synced;
    if (loss == Loss::kRandom) {
      const size_t torn = random() % (node->content.size() + 1);
      kept.replace(0, torn, node->content, 0, torn);
    }
    names_[path] = std::make_shared<Node>(Node{kept, kept});
  }
  synced_names_ = names_;
}

std::string& SimulatedDisk::Content(const std::string& path) {
  std::shared_ptr<Node>& node = names_[path];
  if (node == nullptr) node = std::make_shared<Node>();
  return node->content;
}

Error SimulatedDisk::Step(const std::string& path) {
  const uint64_t step = steps_++;
  if (step < dies_at_step && step != fails_at_step) return {};
  return SystemError(EIO, path);
}

bool SimulatedDisk::HasFolder(const std::string& path) const {
  return path.empty() || names_.contains(path);
}

Error SimulatedDisk::Make(const Change& change) {
  const std::string& path = change.to.empty() ? change.from : change.to;
  if (!HasFolder(FolderOf(path))) return SystemError(ENOENT, path);
  if (Error error = Step(path)) return error;
  change.ApplyTo(names_);
  unsynced_.push_back(change);
  return {};
}

Error SimulatedDisk::Open(const std::string& path, Mode mode,
                          std::unique_ptr<spool::File>* file) {
  if (!names_.contains(path)) {
    if (mode == Mode::kRead) return SystemError(ENOENT, path);
    if (Error error = Make({"", path, std::make_shared<Node>()})) return error;
  }
  *file = std::make_unique<OpenFile>(*this, path);
  return {};
}

Error SimulatedDisk::Size(const std::string& path, uint64_t* size) {
  if (!names_.contains(path)) return SystemError(ENOENT, path);
  *size = names_.at(path)->content.size();
  return {};
}

Error SimulatedDisk::Rename(const std::string& from, const std::string& to) {
  if (!names_.contains(from)) return SystemError(ENOENT, from);
  return Make({from, to, names_.at(from)});
}

Error SimulatedDisk::Remove(const std::string& path) {
  return Rename(path, "");
}

Error SimulatedDisk::MakeFolder(const std::string& path) {
  if (names_.contains(path)) return SystemError(EEXIST, path);
  return Make({"", path, std::make_shared<Node>()});
}

Error SimulatedDisk::SyncFolder(const std::string& path) {
  if (Error error = Step(path)) return error;
  if (!syncs_folders) return {};
  const auto inside = [&](const std::string& name) {
    return !name.empty() && FolderOf(name) == (path == "/" ? "" : path);
  };
  std::vector<Change> left;
  for (const Change& change : unsynced_) {
    if (!inside(change.from) && !inside(change.to)) {
      left.push_back(change);
      continue;
    }
    // A file's moves reach the disk in their order.
    std::erase_if(left, [&](const Change& earlier) {
      if (earlier.node == change.node) earlier.ApplyTo(synced_names_);
      return earlier.node == change.node;
    });
    change.ApplyTo(synced_names_);
  }
  unsynced_ = std::move(left);
  return {};
}

Error SimulatedDisk::List(const std::string& folder,
                          const std::function<void(std::string_view)>& visit) {
  if (!HasFolder(folder)) return SystemError(ENOENT, folder);
  // Backwards, so that nothing comes to rely on the order.
  for (auto at = names_.rbegin(); at != names_.rend(); ++at) {
    if (FolderOf(at->first) == folder) {
      visit(std::string_view(at->first).substr(folder.size() + 1));
    }
  }
  return {};
}

}  // namespace fleetprof::testing
