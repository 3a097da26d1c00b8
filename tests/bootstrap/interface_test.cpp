#include "bootstrap/interface.h"

#include <arpa/inet.h>
#include <gtest/gtest.h>

#include "bootstrap/support.h"

namespace sundog::bootstrap {
namespace {

Interface interface_at(const std::string& name, const std::string& address, bool carrier = true) {
  Interface interface { name, {}, carrier };
  const std::string as_v6 = address.find(':') != std::string::npos ? address : "::ffff:" + address;
  EXPECT_EQ(inet_pton(AF_INET6, as_v6.c_str(), interface.address.bytes.data()), 1);
  return interface;
}

std::vector<Interface> crowded_host() {
  return {interface_at("lo", "127.0.0.1"),         interface_at("lo", "::1"),
          interface_at("docker0", "172.17.0.1"),   interface_at("virbr0", "192.168.122.1"),
          interface_at("usb0", "169.254.0.2"),     interface_at("ib0", "fe80::1"),
          interface_at("eth2", "10.0.2.1", false), interface_at("ib1", "2001:db8::1"),
          interface_at("eth10", "2001:db8::2"),    interface_at("eth10", "10.0.10.1"),
          interface_at("eth1", "10.0.1.1")};
}

std::string chosen(const std::string& pattern, std::size_t count = crowded_host().size()) {
  const std::vector<Interface> all = crowded_host();
  const Interface interface = choose_interface({pattern}, std::span(all).first(count));
  return interface.name + " " + interface.address.text();
}

TEST(Interfaces, TheDefaultLeadsOffTheHostIfAnyDoes) {
  EXPECT_EQ(chosen(""), "eth10 10.0.10.1");
  EXPECT_EQ(chosen("", 8), "ib1 2001:db8::1");
  EXPECT_EQ(chosen("", 7), "eth2 10.0.2.1");
  EXPECT_EQ(chosen("", 6), "lo 127.0.0.1");
  EXPECT_THAT([] { chosen("", 0); }, FailsWith(Cause::kSystem, "has no network interface"));
}

TEST(Interfaces, PatternsAreNccls) {
  EXPECT_EQ(chosen("eth1"), "eth10 10.0.10.1");
  EXPECT_EQ(chosen("=eth1"), "eth1 10.0.1.1");
  EXPECT_EQ(chosen("wlan,,ib"), "ib1 2001:db8::1");
  EXPECT_EQ(chosen("^eth"), "ib1 2001:db8::1");
  EXPECT_EQ(chosen("^=eth10,eth"), "eth1 10.0.1.1");
  EXPECT_EQ(chosen("docker"), "docker0 172.17.0.1");
  EXPECT_EQ(chosen("=lo"), "lo 127.0.0.1");
  EXPECT_EQ(chosen("=eth1:1"), "eth1 10.0.1.1");
  EXPECT_EQ(chosen("="), "eth10 10.0.10.1") << "an empty list allows all";
}

TEST(Interfaces, APatternThatLeavesNoneIsToldTheChoices) {
  for (const char* pattern : {"wlan", "=eth", "=ib0"}) {
    EXPECT_THAT([&] { chosen(pattern); }, FailsWith(Cause::kUsage, " eth1 (10.0.1.1)")) << pattern;
  }
  EXPECT_THAT([] { check_wish({"nonsense"}); },
              FailsWith(Cause::kUsage, "SUNDOG_INTERFACE=\"nonsense\" leaves no interface"));
}

}  // namespace
}  // namespace sundog::bootstrap
