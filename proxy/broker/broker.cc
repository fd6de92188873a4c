#include "proxy/broker/broker.h"

#include <algorithm>

#include "proxy/bounds.h"
#include "proxy/dial.h"

namespace agentpen::proxy {
namespace {

constexpr std::string_view kBadGateway = "502 Bad Gateway";
constexpr std::size_t kMaxLoggedPath = 200;

Refusal malformed_request() {
  return {Verdict::no_name, "400 Bad Request", "the request is malformed, too large or too slow"};
}

Refusal upstream_failure(std::string reason) {
  return {Verdict::unreachable, kBadGateway, std::move(reason)};
}

// Not 429, which agents would retry for minutes.
Refusal budget_refusal() { return {Verdict::over_budget, "403 Forbidden", Budget::kSpent}; }

}  // namespace

// One request and its response. The two run side by side, since a server may answer early.
class Broker::Exchange {
 public:
  // `input` holds what the pen has sent and no request has used yet.
  Exchange(Broker& broker, Socket& pen, std::string& input)
      : broker_(broker),
        context_(broker.context_),
        rewriter_(broker.rewriter_),
        pen_(pen),
        input_(input) {
    event_.kind = Event::Kind::broker;
    event_.name = rewriter_.upstream().host;
    event_.port = rewriter_.upstream().port;
  }

  // Gives whether the pen's connection can carry another request.
  Task<bool> run() {
    const Time started = context_.loop.now();
    uploading_.emplace(context_.uploads);
    co_await read_request_head();
    if (!refusal_) co_await pass_on();
    uploading_.reset();
    report(started);
    if (answered_ && request_sent_ && request().keep_alive && !ends_by_closing_) co_return true;
    if (status_ != 0 && !answered_) {
      reset_on_close(pen_.fd());  // half a response must not look like a whole one
    } else {
      std::string last = status_ == 0 && refusal_ ? to_response(*refusal_) : std::string();
      co_await pen_.send_last(std::move(last), kDrainTime);
    }
    co_return false;
  }

 private:
  const HttpHead& request() const { return request_.head(); }

  // The first reason stands.
  void refuse(Refusal refusal) {
    if (!refusal_) refusal_ = std::move(refusal);
  }

  Task<> read_request_head() {
    pen_.set_timeout(kOpeningTime);
    Progress progress = request_.parse_head(input_);
    while (progress == Progress::more) {
      const int received = co_await pen_.receive(input_);
      progress = received > 0 ? request_.parse_head(input_) : Progress::error;
    }
    pen_.set_deadline(kNever);
    refusal_ = progress == Progress::done ? rewriter_.check(request()) : malformed_request();
  }

  Task<> pass_on() {
    std::string head = rewriter_.request_head(request());
    if (!context_.budget.pay(head.size())) co_return refuse(budget_refusal());
    link_ = co_await broker_.take_link(event_);
    if (!link_) co_return refuse(Refusal{event_.verdict, kBadGateway, event_.detail});
    if (!request().values("expect").empty() && !request().is_http_1_0) {
      co_await pen_.send("HTTP/1.1 100 Continue\r\n\r\n");
    }
    Task<> upload = send_request(std::move(head));
    upload.start();
    const bool reusable = co_await relay_response();
    pen_.set_read_deadline(Time::min());
    link_->socket().cancel();
    over_ = true;
    co_await upload;
    pen_.set_deadline(kNever);
    if (reusable && request_sent_) broker_.keep_link(std::move(link_), event_.address);
  }

  Task<> send_request(std::string output) {
    for (;;) {
      std::string piece;
      const Progress progress = request_.parse_body(input_, piece);
      if (progress == Progress::error) co_return abandon(malformed_request());
      piece = frame_body(std::move(piece), request().chunked, progress == Progress::done);
      if (!context_.budget.pay(piece.size())) co_return abandon(budget_refusal());
      output += piece;
      int result = co_await link_->send(output);
      if (result < 0) co_return;  // the upstream may have said why
      event_.sent += std::exchange(output, std::string()).size();
      if (progress == Progress::done) break;
      result = co_await pen_.receive(input_);
      if (result <= 0) co_return abandon(malformed_request());
    }
    request_sent_ = true;
    co_await link_->socket().flush();
    uploading_.reset();
    // An agent interrupts the model by hanging up, and the provider must see that too.
    co_await pen_.hung_up();
    pen_left_ = true;
    link_->socket().cancel();
  }

  void abandon(Refusal refusal) {
    if (!over_) refuse(std::move(refusal));
    link_->socket().cancel();
  }

  // Gives whether the link is fit for another request.
  Task<bool> relay_response() {
    const auto role = request().method == "HEAD" ? HttpParser::Role::response_without_body
                                                 : HttpParser::Role::response;
    std::optional<HttpParser> response(std::in_place, role);
    std::string input;
    Progress progress = Progress::more;
    while (progress == Progress::more) {
      const int received = co_await link_->receive(input);
      progress = received > 0 ? response->parse_head(input) : Progress::error;
      while (progress == Progress::done && response->head().status / 100 == 1) {
        progress = response.emplace(role).parse_head(input);
      }
    }
    const HttpHead& head = response->head();
    if (progress == Progress::done && head.status / 100 == 3 && !head.values("location").empty()) {
      refuse(upstream_failure("the upstream answered with a redirect, which is not followed"));
      co_return false;
    }
    if (progress == Progress::done) answered_ = co_await relay_body(*response, input);
    if (!answered_ && !pen_left_) refuse(upstream_failure("the upstream gave no whole response"));
    co_return answered_&& head.keep_alive&& input.empty();
  }

  Task<bool> relay_body(HttpParser& response, std::string& input) {
    const HttpHead& head = response.head();
    std::string body;
    Progress progress = response.parse_body(input, body);
    const bool bodiless = progress == Progress::done && body.empty() && !head.chunked;
    const bool open_ended = !head.content_length && !bodiless && request().method != "HEAD";
    const bool chunked = open_ended && !request().is_http_1_0;
    ends_by_closing_ = open_ended && !chunked;
    status_ = head.status;
    std::string output =
        rewriter_.response_head(head, chunked, request().keep_alive && !ends_by_closing_);
    while (progress != Progress::error) {
      const bool last = progress == Progress::done;
      output += frame_body(take_sendable(body, last), chunked, last);
      int result = co_await pen_.send(output);
      pen_left_ = pen_left_ || result < 0;
      if (result < 0) break;
      event_.received += std::exchange(output, std::string()).size();
      if (last) co_return true;
      result = co_await link_->receive(input);
      progress = result > 0 ? response.parse_body(input, body) : Progress::error;
      if (result == 0 && response.ends_with_stream()) progress = Progress::done;
    }
    co_return false;
  }

  // A success is never held up. The end of an error waits for what follows, which may complete a
  // key.
  std::string take_sendable(std::string& body, bool last) const {
    constexpr int kFirstErrorStatus = 400;
    rewriter_.mask_key(body);
    if (status_ < kFirstErrorStatus) return std::exchange(body, std::string());
    const std::size_t held = last ? 0 : std::min(body.size(), rewriter_.key_size() - 1);
    std::string sendable = body.substr(0, body.size() - held);
    body.erase(0, sendable.size());
    return sendable;
  }

  // The query is left out, as it may hold a key.
  void report(Time started) {
    const std::string_view target = request().target;
    std::string outcome = status_ != 0 ? std::to_string(status_) : "abandoned";
    if (refusal_) {
      event_.verdict = refusal_->verdict;
      outcome =
          strf("{}: {}", status_ != 0 ? outcome : refusal_->status.substr(0, 3), refusal_->reason);
    }
    const std::string line =
        strf("{} {} {}", request().method.substr(0, kMaxLoggedPath),
             target.substr(0, std::min(target.find('?'), kMaxLoggedPath)), outcome);
    event_.detail = escape(trim(line));
    context_.report(event_, started);
  }

  Broker& broker_;
  Context& context_;
  const Rewriter& rewriter_;
  Socket& pen_;
  std::string& input_;
  HttpParser request_{HttpParser::Role::request};
  std::unique_ptr<Link> link_;
  Event event_;
  std::optional<Refusal> refusal_;
  std::optional<Counted> uploading_;
  int status_ = 0;  // of the upstream's response, once the pen may have seen some of it
  bool request_sent_ = false;
  bool answered_ = false;
  bool ends_by_closing_ = false;
  bool pen_left_ = false;
  bool over_ = false;  // the response has ended, so the request is cut short on purpose
};

Broker::Broker(Context& context, const BrokerSpec& spec) : context_(context), rewriter_(spec) {
  if (rewriter_.upstream().scheme == "https") trust_.emplace(spec.ca_files);
}

Task<> Broker::serve(Fd connection) {
  const Counted open(context_.connections);
  Socket pen(context_.loop, std::move(connection));
  std::string input;
  bool reusable = true;
  while (reusable) {
    if (input.empty()) {
      const int received = co_await pen.receive(input);
      if (received <= 0) break;
    }
    Exchange exchange(*this, pen, input);
    reusable = co_await exchange.run();
  }
}

Task<std::unique_ptr<Link>> Broker::take_link(Event& event) {
  while (!idle_.empty()) {
    IdleLink idle = std::move(idle_.back());
    idle_.pop_back();
    if (idle.expires <= context_.loop.now() || !idle.link->is_quiet()) continue;
    event.address = idle.address;
    co_return std::move(idle.link);
  }
  // The user chose this upstream and TLS proves it, so it may be at any address.
  Dialled dialled = co_await dial_name(context_, event.name, event.port, Scope::forbidden);
  if (!dialled.record(event)) co_return nullptr;
  auto link = std::make_unique<Link>(context_.loop, std::move(dialled.socket));
  if (trust_) {
    link->socket().set_timeout(kConnectTime);
    event.detail = co_await link->start_tls(*trust_, event.name);
    link->socket().set_deadline(kNever);
    if (!event.detail.empty()) {
      event.verdict = Verdict::unreachable;
      co_return nullptr;
    }
  }
  co_return std::move(link);
}

void Broker::keep_link(std::unique_ptr<Link> link, const std::string& address) {
  link->socket().set_deadline(kNever);
  if (idle_.size() == kMaxIdleUpstreams) idle_.erase(idle_.begin());
  idle_.push_back({std::move(link), address, context_.loop.now() + kUpstreamIdleTime});
}

}  // namespace agentpen::proxy
