#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <mutex>
#include <stop_token>
#include <thread>
#include <vector>

namespace tablepub {

// The half of a task that must run in input order, on the job's own thread.
using Finish = std::move_only_function<void()>;
// The half that may run on any worker.
using Work = std::move_only_function<Finish()>;

// The job's pool of CPU threads. Its tasks never wait for one another.
class Workers {
 public:
  explicit Workers(int threads);

  int size() const { return static_cast<int>(threads_.size()); }
  void submit(std::move_only_function<void()> task);

 private:
  void serve(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any wake_;
  std::deque<std::move_only_function<void()>> tasks_;
  std::vector<std::jthread> threads_;
};

// Runs work in parallel and finishes it in the order of arrival, with at most `limit` tasks under way.
class OrderedTasks {
 public:
  OrderedTasks(Workers& workers, size_t limit) : workers_(workers), limit_(limit) {}
  OrderedTasks(const OrderedTasks&) = delete;
  OrderedTasks& operator=(const OrderedTasks&) = delete;
  ~OrderedTasks() { abandon(); }

  void add(Work work);
  void finish_ready();
  void finish_all();
  // Waits for the work under way, and finishes none of it.
  void abandon();

 private:
  void finish_first();

  Workers& workers_;
  size_t limit_;
  std::deque<std::future<Finish>> pending_;
};

// Calls `next` until it returns no work, one call at a time. The worker that got a piece of work does it, while its
// data is still in that core's cache; the calling thread finishes the pieces in order. Errors arrive in order too.
void run_in_order(Workers& workers, const std::function<Work()>& next);

}  // namespace tablepub
