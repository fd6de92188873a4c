#include "proxy/event.h"

namespace agentpen::proxy {

std::string_view to_string(Verdict verdict) {
  switch (verdict) {
    case Verdict::allowed:
      return "allowed";
    case Verdict::audited:
      return "audited";
    case Verdict::not_listed:
      return "not_listed";
    case Verdict::denied:
      return "denied";
    case Verdict::private_address:
      return "private_address";
    case Verdict::forbidden_address:
      return "forbidden_address";
    case Verdict::no_name:
      return "no_name";
    case Verdict::wrong_key:
      return "wrong_key";
    case Verdict::over_budget:
      return "over_budget";
    case Verdict::overloaded:
      return "overloaded";
    case Verdict::unresolved:
      return "unresolved";
    case Verdict::unreachable:
      return "unreachable";
  }
  return {};
}

std::string_view to_string(Event::Kind kind) {
  switch (kind) {
    case Event::Kind::lookup:
      return "lookup";
    case Event::Kind::connection:
      return "connection";
    case Event::Kind::broker:
      return "broker";
    case Event::Kind::relay:
      return "relay";
  }
  return {};
}

}  // namespace agentpen::proxy
