#include "proxy/resolver.h"

#include <fcntl.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <resolv.h>
#include <sys/eventfd.h>

#include <condition_variable>
#include <mutex>
#include <system_error>
#include <thread>

#include "launcher/base/error.h"
#include "proxy/bounds.h"

namespace agentpen::proxy {
namespace {

using Status = Resolution::Status;

// Read anew for each look-up, since a laptop's addresses change.
std::optional<std::vector<Address>> own_addresses() {
  ifaddrs* list = nullptr;
  if (getifaddrs(&list) < 0) return std::nullopt;
  std::vector<Address> own;
  for (const ifaddrs* entry = list; entry != nullptr; entry = entry->ifa_next) {
    if (const auto address = Address::from(entry->ifa_addr)) own.push_back(*address);
  }
  freeifaddrs(list);
  return own;
}

Resolution find_addresses(const std::string& name) {
  const addrinfo hints{.ai_family = AF_UNSPEC, .ai_socktype = SOCK_STREAM};
  addrinfo* list = nullptr;
  if (const int code = getaddrinfo(name.c_str(), nullptr, &hints, &list); code != 0) {
    if (code == EAI_NONAME) return {Status::no_such_name, "no such name"};
    if (code == EAI_NODATA) return {Status::no_records, "the name has no address"};
    return {Status::failed, code == EAI_SYSTEM ? errno_text(errno) : gai_strerror(code)};
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(list, freeaddrinfo);
  const auto own = own_addresses();
  if (!own) return {Status::failed, "cannot list the host's own addresses: " + errno_text(errno)};
  Resolution resolution{Status::found};
  for (const addrinfo* entry = list; entry != nullptr; entry = entry->ai_next) {
    if (const auto address = Address::from(entry->ai_addr)) {
      resolution.addresses.push_back({*address, classify(*address, *own)});
    }
  }
  return resolution;
}

Resolution find_records(const std::string& name, std::uint16_t type) {
  struct __res_state state{};
  if (res_ninit(&state) < 0) return {Status::failed, "cannot read the host's resolv.conf"};
  std::vector<unsigned char> reply(NS_MAXMSG);
  const int size = res_nquery(&state, name.c_str(), ns_c_in, type, reply.data(), NS_MAXMSG);
  const int code = state.res_h_errno;
  res_nclose(&state);
  if (size >= 0 && size <= NS_MAXMSG) {
    return {.status = Status::found, .reply = {reply.begin(), reply.begin() + size}};
  }
  if (code == HOST_NOT_FOUND) return {Status::no_such_name, "no such name"};
  if (code == NO_DATA) return {Status::no_records, "the name has no such record"};
  return {Status::failed, "the host's resolver failed"};
}

}  // namespace

// All that the threads touch. Each holds it alive, so the Resolver can go while one is stuck.
class Resolver::Workers : public std::enable_shared_from_this<Workers> {
 public:
  using Answers = std::vector<std::pair<Question, Resolution>>;

  explicit Workers(Fd doorbell) : doorbell_(std::move(doorbell)) {}

  bool ask(const Question& question) {
    const std::lock_guard lock(mutex_);
    if (questions_.size() >= idle_ && threads_ < kMaxResolverThreads) {
      try {
        std::thread([self = shared_from_this()] { self->work(); }).detach();
        ++threads_;
      } catch (const std::system_error&) {
        if (threads_ == 0) return false;
      }
    }
    questions_.push_back(question);
    changed_.notify_one();
    return true;
  }

  Answers take_answers() {
    eventfd_t count = 0;
    eventfd_read(doorbell_.get(), &count);
    const std::lock_guard lock(mutex_);
    return std::exchange(answers_, {});
  }

  void dismiss() {
    const std::lock_guard lock(mutex_);
    dismissed_ = true;
    changed_.notify_all();
  }

 private:
  void work() {
    std::unique_lock lock(mutex_);
    for (;;) {
      ++idle_;
      changed_.wait(lock, [this] { return dismissed_ || !questions_.empty(); });
      --idle_;
      if (dismissed_) return;
      Question question = std::move(questions_.front());
      questions_.pop_front();
      lock.unlock();
      Resolution answer = question.second == 0 ? find_addresses(question.first)
                                               : find_records(question.first, question.second);
      lock.lock();
      answers_.emplace_back(std::move(question), std::move(answer));
      ring_doorbell(doorbell_.get());
    }
  }

  Fd doorbell_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Question> questions_;
  Answers answers_;
  std::size_t threads_ = 0;
  std::size_t idle_ = 0;
  bool dismissed_ = false;
};

Resolver::~Resolver() {
  if (workers_) workers_->dismiss();
}

std::shared_ptr<Resolver::Lookup> Resolver::find_or_start(const Question& question) {
  const auto known = lookups_.find(question);
  if (known != lookups_.end() && known->second->expires > loop_.now()) return known->second;
  if (running_ == kMaxLookups) return nullptr;
  if (!workers_) {
    Fd doorbell = make_doorbell();
    Fd copy(fcntl(doorbell.get(), F_DUPFD_CLOEXEC, 0));
    if (!copy) return nullptr;
    workers_ = std::make_shared<Workers>(std::move(doorbell));
    loop_.spawn(collect(std::move(copy)));
  }
  if (!workers_->ask(question)) return nullptr;
  ++running_;
  if (lookups_.size() >= 2 * kMaxLookups) {
    std::erase_if(lookups_, [](const auto& entry) { return entry.second->result.has_value(); });
  }
  return lookups_[question] = std::make_shared<Lookup>(Lookup{.started = loop_.now()});
}

Task<> Resolver::collect(Fd doorbell) {
  Socket bell(loop_, std::move(doorbell));
  for (;;) {
    const int rung = co_await bell.readable();
    if (rung < 0) co_return;
    for (auto& answer : workers_->take_answers()) {
      --running_;
      Lookup& lookup = *lookups_.at(answer.first);
      // A failure is not kept, so that a pen connects as soon as the network is back.
      lookup.expires = loop_.now();
      if (answer.second.status == Status::found) lookup.expires += kResolutionLife;
      lookup.result = std::move(answer.second);
      for (Alarm* waiter : lookup.waiters) waiter->wake();
    }
  }
}

Task<Resolution> Resolver::resolve(std::string name, Clock::duration patience,
                                   std::uint16_t record_type) {
  const std::shared_ptr<Lookup> lookup = find_or_start(Question(std::move(name), record_type));
  if (!lookup) co_return Resolution{Status::overloaded, "too many names are being looked up"};
  if (!lookup->result) {
    Alarm alarm(loop_);
    const auto place = lookup->waiters.insert(lookup->waiters.end(), &alarm);
    co_await alarm.sleep_until(lookup->started + patience);
    lookup->waiters.erase(place);
  }
  if (!lookup->result) co_return Resolution{Status::failed, "the host's resolver did not answer"};
  co_return *lookup->result;
}

}  // namespace agentpen::proxy
