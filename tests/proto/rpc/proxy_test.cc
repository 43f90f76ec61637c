#include "proto/rpc/proxy.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <string>

namespace fleetprof {
namespace {

class ProxyTest : public ::testing::Test {
 protected:
  ProxyTest() {
    for (const char* name :
         {"grpc_proxy", "http_proxy", "no_grpc_proxy", "no_proxy"}) {
      unsetenv(name);
    }
    setenv("https_proxy", "http://me:secret@gate:3128/", 1);
  }

  static std::string ProxyOf(const char* address) {
    return ForwardProxyFor(address).value_or(ForwardProxy()).shown;
  }
};

TEST_F(ProxyTest, ThisMachineIsReachedDirectlyHoweverItIsSpelled) {
  for (const char* address :
       {"127.0.0.1:7470", "127.9.8.7:1", "LocalHost:7470", "localhost.:1",
        "localhost", "[::1]:7470", "[0:0:0:0:0:0:0:1]:1",
        "[::ffff:127.0.0.1]:1", "0.0.0.0:7470", "[::]:7470",
        "dns:///localhost:7470", "ipv4:127.0.0.1:7470", "ipv6:[::1]:1",
        "unix:/run/a.sock"}) {
    EXPECT_EQ(ProxyOf(address), "") << address;
  }
}

TEST_F(ProxyTest, OthersGoThroughTheProxyWhichIsNamedWithoutItsPassword) {
  for (const char* address :
       {"farm:7470", "128.0.0.1:1", "127.0.0.1.example:1",
        "localhost.example:1", "[2001:db8::1]:1", "dns:///farm:7470"}) {
    EXPECT_EQ(ProxyOf(address), "gate:3128 (https_proxy)") << address;
  }
  setenv("grpc_proxy", "http://other:1", 1);
  EXPECT_EQ(ProxyOf("farm:7470"), "other:1 (grpc_proxy)");
  setenv("grpc_proxy", "", 1);
  EXPECT_EQ(ProxyOf("farm:7470"), "");
}

TEST_F(ProxyTest, NoProxyExemptsTheEndsOfNames) {
  setenv("no_proxy", "a.example, .lab,", 1);
  EXPECT_EQ(ProxyOf("farm.LAB:7470"), "");
  EXPECT_EQ(ProxyOf("a.example:7470"), "");
  EXPECT_NE(ProxyOf("b.example:7470"), "");
  setenv("no_proxy", "*", 1);
  EXPECT_EQ(ProxyOf("b.example:7470"), "");
}

}  // namespace
}  // namespace fleetprof
