#include "launcher/cli/document.h"

// pkg-config sets these for the shared library, which would slow every launch.
#undef TOML_HEADER_ONLY
#undef TOML_SHARED_LIB
#define TOML_HEADER_ONLY 1
#define TOML_EXCEPTIONS 0
#define TOML_ENABLE_FORMATTERS 0
#define TOML_MAX_NESTED_VALUES 16
#include <toml++/toml.h>

#include <algorithm>

#include "launcher/base/error.h"
#include "launcher/base/text.h"

namespace agentpen::cli {
namespace {

Node to_node(const toml::node& from) {
  Node node{.line = from.source().begin.line};
  if (const auto* table = from.as_table()) {
    std::vector<std::pair<const toml::key*, const toml::node*>> entries;
    for (const auto& [key, value] : *table) entries.emplace_back(&key, &value);
    std::ranges::sort(entries, [](const auto& a, const auto& b) {
      return a.first->source().begin < b.first->source().begin;
    });
    for (const auto& [key, value] : entries) {
      node.children.push_back(to_node(*value));
      node.children.back().key = key->str();
      node.children.back().line = key->source().begin.line;
    }
  } else if (const auto* list = from.as_array()) {
    node.type = Node::Type::list;
    for (const toml::node& item : *list) node.children.push_back(to_node(item));
  } else if (const auto* text = from.as_string()) {
    node.type = Node::Type::string;
    node.text = text->get();
  } else if (const auto* flag = from.as_boolean()) {
    node.type = Node::Type::boolean;
    node.text = flag->get() ? "true" : "false";
  } else if (from.is_number()) {
    node.type = Node::Type::number;
    node.text = from.is_integer() ? strf("{}", from.as_integer()->get())
                                  : strf("{}", from.as_floating_point()->get());
  } else {
    node.type = Node::Type::date;
  }
  return node;
}

std::size_t start_of_line(std::string_view text, std::uint32_t line) {
  std::size_t start = 0;
  for (; line > 1 && start < text.size(); --line) {
    start = std::min(text.find('\n', start), text.size() - 1) + 1;
  }
  return start;
}

std::string syntax_remedy(std::string_view line, std::string_view cause) {
  const auto has = [](std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
  };
  if (has(cause, "utf-8")) return "Save the file as UTF-8.";
  if (has(cause, "redefine")) return "Give each key and table once, and join lists into one.";
  if (has(cause, "after '\\r'") || has(cause, "after \\r")) return "End lines with LF or CRLF.";
  if (has(line, "“") || has(line, "”") || has(line, "‘") || has(line, "’")) {
    return "Replace the curly quotes with straight ones.";
  }
  if (has(cause, "escape")) return "Put text with a backslash in single quotes.";
  return R"(Lines look like allow = ["example.com"], overlay = true or [profile.NAME].)";
}

// toml++ recurses once for each part of a dotted key, without a bound.
void check_dots(std::string_view text, const std::string& name) {
  constexpr std::size_t kMostDots = 2000;
  std::size_t line = 1;
  std::size_t dots = 0;
  for (const char c : text) {
    if (c == '\n') ++line;
    if (c == '\n' || c == ',') dots = 0;
    if (c == '.' && ++dots > kMostDots) {
      throw Error(strf("{}:{}: this line is nested too deeply", name, line), "Shorten it.");
    }
  }
}

Node parse_from(std::string_view text, const std::string& name) {
  const toml::parse_result result = toml::parse(text);
  if (result) return to_node(result.table());
  const std::uint32_t number = result.error().source().begin.line;
  const std::string_view cause = result.error().description();
  const std::size_t start = start_of_line(text, number);
  const std::string_view line = trim(text.substr(start, text.find('\n', start) - start));
  throw Error(strf("{}:{}: invalid TOML: {}", name, number, escape(cause)),
              syntax_remedy(line, cause));
}

// Where the first table starts, if `profile` or `agent` has a value before it.
std::optional<std::size_t> end_of_choices(std::string_view text) {
  bool chosen = false;
  for (std::size_t start = 0; start < text.size(); start += start_of_line(text.substr(start), 2)) {
    const std::string_view line = trim(text.substr(start, text.find('\n', start) - start));
    const std::string_view key = trim(line.substr(0, line.find('=')));
    chosen = chosen || key == "profile" || key == "agent";
    if (line.starts_with('[')) return chosen ? std::optional(start) : std::nullopt;
  }
  return std::nullopt;
}

}  // namespace

Node read_document(std::string_view text, const std::string& name) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff") ||
      text.find('\0') != std::string_view::npos) {
    throw Error(strf("{}:1: the file is UTF-16 or binary", name), "Save it as UTF-8.");
  }
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  check_dots(text, name);
  // TOML forbids `profile = "x"` beside [profile.x], yet that is how people choose a default. So
  // the top level and the tables are read apart.
  const auto middle = end_of_choices(text);
  if (!middle || !toml::parse(text.substr(0, *middle))) return parse_from(text, name);
  const std::string_view top = text.substr(0, *middle);
  Node root = parse_from(top, name);
  const std::string tables = std::string(std::ranges::count(top, '\n'), '\n').append(text, *middle);
  for (Node& entry : parse_from(tables, name).children) root.children.push_back(std::move(entry));
  return root;
}

}  // namespace agentpen::cli
