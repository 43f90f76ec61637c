#include "agent/monitor/ring_reader.h"

#include <cstdint>
#include <cstring>
#include <functional>
#include <random>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "schema/event_recorder/assembler.h"
#include "tests/schema/npu/truth.h"

namespace fleetprof::monitor {
namespace {

using event_recorder::Record;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

constexpr uint32_t kBase = 0x6000'0000;
constexpr uint32_t kSlots = 16;

class Image : public TargetMemory {
 public:
  explicit Image(std::string bytes) : bytes_(std::move(bytes)) {}

  absl::StatusOr<std::string> Read(uint32_t address, size_t size) override {
    return bytes_.substr(address - kBase, size);
  }

 private:
  std::string bytes_;
};

// A recorder that stores one word at a time, in the firmware's order, and can
// do so between any two words that are read. Records are numbered from 1.
class Board : public TargetMemory {
 public:
  Board() { ColdStart(); }

  absl::StatusOr<std::string> Read(uint32_t address, size_t size) override {
    std::string bytes;
    for (size_t at = address - kBase; bytes.size() < size; at += 4) {
      if (meanwhile) meanwhile();
      bytes.append(reinterpret_cast<const char*>(&ram) + at, 4);
    }
    return bytes;
  }

  void ColdStart() {
    ram = {.info = {.protocol_type = 1,
                    .protocol_version = 0x0101,
                    .record_count = kSlots,
                    .ring_address = kBase + offsetof(Ram, ring),
                    .status_address = kBase + offsetof(Ram, status)}};
    ram.status = {.info_crc = CrcOf(ram.info),
                  .init_count = 1,
                  .signature = kRecorderSignature};
  }

  void Step() {
    if (step_ == 0) index_ = ram.status.record_index++;
    Record& slot = ram.ring[index_ % kSlots];
    const uint32_t toggle = slot.info & Record::kToggle;
    if (step_ == 1) {
      slot.info = toggle | Record::kLocked | Record::kValid | Record::kFirst |
                  Record::kLast | (index_ / kSlots % 16) << 20;
    }
    if (step_ >= 2 && step_ <= 4) {
      slot.words[step_ - 2] = (written + 1) | (toggle ^ Record::kToggle);
    }
    if (step_ == 5) {
      slot.info ^= Record::kToggle | Record::kLocked;
      ++written;
    }
    step_ = (step_ + 1) % 6;
  }

  void Write(uint32_t records) {
    for (const uint32_t goal = written + records; written < goal;) Step();
  }

  struct Ram {
    RecorderInfo info;
    RecorderStatus status;
    Record ring[kSlots];
  } ram = {};
  uint32_t written = 0;
  std::function<void()> meanwhile;

 private:
  uint32_t index_ = 0;
  int step_ = 0;
};

class RingReaderTest : public ::testing::Test {
 protected:
  // The numbers of the records that one poll finds.
  std::vector<uint32_t> Look() {
    const absl::StatusOr<Poll> read = reader_.Read(board_);
    EXPECT_OK(read);
    poll_ = read.value_or(Poll());
    std::vector<uint32_t> numbers;
    for (const Record& record : poll_.records) {
      EXPECT_EQ(record.value(0), record.value(1));
      EXPECT_EQ(record.value(0), record.value(2));
      numbers.push_back(record.value(0));
    }
    return numbers;
  }

  Board board_;
  RingReader reader_{{.info_address = kBase}};
  Poll poll_;
};

TEST(RecordedPollsTest, MeetTheirTruth) {
  SKIP_WITHOUT_CORPUS();
  for (const std::string name : {"basic", "frozen-clock", "interleaved",
                                 "locked", "overflow", "reinit", "u85-mixed"}) {
    const auto truth =
        testing::Json(testing::RecorderFile(name + ".polls.truth.json"));
    const std::string images = testing::RecorderFile(name + ".polls.ram");
    const size_t size = truth["image_bytes"].GetUint();
    RingReader reader({.info_address = kBase});
    event_recorder::Assembler assembler;
    testing::Decoded decoded;
    std::string binary;
    size_t at = 0;
    for (const rapidjson::Value& expected : truth["polls"].GetArray()) {
      SCOPED_TRACE(absl::StrCat(name, ", poll ", at / size));
      Image image(images.substr(std::exchange(at, at + size), size));
      ASSERT_OK_AND_ASSIGN(const Poll poll, reader.Read(image));
      EXPECT_EQ(poll.records.size(), expected["records_accepted"].GetUint());
      EXPECT_EQ(poll.lost, expected["indices_lost"].GetUint());
      std::vector<uint32_t> pending;
      for (const auto& index : expected["indices_pending"].GetArray()) {
        pending.push_back(index.GetUint());
      }
      EXPECT_EQ(reader.pending(), pending);
      const size_t before = decoded.events.size();
      for (const Record& record : poll.records) {
        event_recorder::Store(record, &binary);
        if (const auto event = assembler.Add(record)) decoded.Add(*event);
      }
      EXPECT_EQ(decoded.events.size() - before,
                expected["events_completed"].GetUint());
    }
    SCOPED_TRACE(name);
    decoded.ExpectToMeet(truth);
    // Arm's monitor is wrong on the others, and skips the first two records.
    if (name != "frozen-clock" && name != "locked" && name != "overflow") {
      EXPECT_EQ(binary.substr(2 * sizeof(Record)),
                testing::RecorderFile(name + ".bin"));
    }
  }
}

TEST_F(RingReaderTest, RacingAWriterEveryRecordIsReadOnceOrCountedAsLost) {
  std::minstd_rand random;  // NOLINT(cert-msc*): the same race every time.
  uint32_t pace = 1;
  Look();
  board_.meanwhile = [&] {
    for (auto steps = random() % pace; steps > 0; --steps) board_.Step();
  };
  std::set<uint32_t> seen;
  uint64_t lost = 0;
  for (int round = 2000; round >= 0; --round) {
    pace = round == 0 ? 1 : 1 + (random() % 4);
    board_.Write(1 + (random() % 12));
    for (const uint32_t number : Look()) {
      ASSERT_TRUE(seen.insert(number).second) << number;
    }
    ASSERT_FALSE(poll_.restarted);
    lost += poll_.lost;
  }
  EXPECT_EQ(seen.size() + lost, board_.written);
  EXPECT_GT(lost, 1000);
  EXPECT_GT(seen.size(), 1000);
}

TEST_F(RingReaderTest, AHalfWrittenRecordIsReadOnceItIsWhole) {
  for (int step = 0; step < 5; ++step) {
    board_.Step();
    EXPECT_THAT(Look(), IsEmpty());
  }
  board_.Step();
  EXPECT_THAT(Look(), ElementsAre(1));
  EXPECT_THAT(Look(), IsEmpty());
}

TEST_F(RingReaderTest, TheIndexWrapsWithoutARestart) {
  board_.ram.status.record_index = -2 - kSlots;
  board_.Write(kSlots);
  EXPECT_EQ(Look().size(), kSlots);
  board_.Write(4);
  EXPECT_THAT(Look(), ElementsAre(17, 18, 19, 20));
  EXPECT_FALSE(poll_.restarted);
  EXPECT_EQ(poll_.lost, 0);
}

TEST_F(RingReaderTest, AWarmRestartGoesOnFromTheSamePlace) {
  board_.Write(3);
  Look();
  ++board_.ram.status.init_count;
  board_.Write(2);
  EXPECT_THAT(Look(), ElementsAre(4, 5));
  EXPECT_TRUE(poll_.restarted);
}

TEST_F(RingReaderTest, AColdRestartIsSeenEvenIfTheIndexHasCaughtUp) {
  board_.Write(3);
  Look();
  board_.ColdStart();
  board_.Write(2);
  EXPECT_THAT(Look(), ElementsAre(4, 5));
  EXPECT_TRUE(poll_.restarted);
  board_.ColdStart();
  board_.Write(3);
  EXPECT_THAT(Look(), ElementsAre(6, 7, 8));
  EXPECT_TRUE(poll_.restarted);
}

TEST_F(RingReaderTest, ARingIsNotTrustedWithoutSignatureAndChecksum) {
  board_.Write(1);
  ++board_.ram.status.signature;
  EXPECT_FAILS(reader_.Read(board_), kFailedPrecondition, "no signature");
  --board_.ram.status.signature;
  ++board_.ram.status.info_crc;
  EXPECT_FAILS(reader_.Read(board_), kFailedPrecondition, "other firmware");
  --board_.ram.status.info_crc;
  EXPECT_THAT(Look(), ElementsAre(1));
}

}  // namespace
}  // namespace fleetprof::monitor
