#include "base/text.h"

#include <string>

#include "tests/support/support.h"

namespace fleetprof {
namespace {

// The ends of each range in the Unicode Standard's table of well-formed UTF-8.
TEST(Utf8Test, WellFormedTextIsKept) {
  for (const char* text : {"", "a\x7f", "\xc2\x80", "\xdf\xbf", "\xe0\xa0\x80",
                           "\xed\x9f\xbf", "\xee\x80\x80", "\xef\xbf\xbf",
                           "\xf0\x90\x80\x80", "\xf4\x8f\xbf\xbf"}) {
    EXPECT_EQ(ToValidUtf8(text), text);
  }
  const std::string zero("a\0b", 3);
  EXPECT_EQ(ToValidUtf8(zero), zero);
}

TEST(Utf8Test, OnlyTheBadBytesAreSpelledOut) {
  EXPECT_EQ(ToValidUtf8("µ\x80µ\xff"), R"(µ\x80µ\xff)");
  EXPECT_EQ(ToValidUtf8("\xe2\x82z\xe2µ"), R"(\xe2\x82z\xe2µ)");
  EXPECT_EQ(ToValidUtf8({"\xe2\x82\xac", 2}), R"(\xe2\x82)");
  // Overlong forms, a surrogate, and what lies past U+10FFFF.
  EXPECT_EQ(ToValidUtf8("\xc1\xbf"), R"(\xc1\xbf)");
  EXPECT_EQ(ToValidUtf8("\xe0\x9f\xbf"), R"(\xe0\x9f\xbf)");
  EXPECT_EQ(ToValidUtf8("\xf0\x8f\xbf\xbf"), R"(\xf0\x8f\xbf\xbf)");
  EXPECT_EQ(ToValidUtf8("\xed\xa0\x80"), R"(\xed\xa0\x80)");
  EXPECT_EQ(ToValidUtf8("\xf4\x90\x80\x80"), R"(\xf4\x90\x80\x80)");
}

}  // namespace
}  // namespace fleetprof
