#ifndef BFC_ALLOCATOR_BASE_RESERVED_SET_H_
#define BFC_ALLOCATOR_BASE_RESERVED_SET_H_

#include <cstddef>
#include <set>
#include <utility>
#include <vector>

namespace bfc::internal {

// An ordered set that can get its memory beforehand, for changes that must not
// fail half-way.
template <typename Key>
class ReservedSet {
 public:
  using Set = std::set<Key>;

  // The next `count` inserts cannot throw. Throws std::bad_alloc, changing no
  // key.
  void Reserve(size_t count) {
    // With room for a node that is erased meanwhile.
    if (spare_.capacity() <= count) spare_.reserve(2 * count);
    while (spare_.size() < count) {
      Set one = {Key()};
      spare_.push_back(one.extract(one.begin()));
    }
  }

  void Insert(const Key& key) {
    if (spare_.empty()) {
      keys_.insert(key);
      return;
    }
    spare_.back().value() = key;
    keys_.insert(std::move(spare_.back()));
    spare_.pop_back();
  }

  // After any Reserve(), the next insert cannot throw.
  void Erase(Set::const_iterator key) {
    auto node = keys_.extract(key);
    if (spare_.size() < spare_.capacity()) spare_.push_back(std::move(node));
  }

  const Set& keys() const { return keys_; }
  size_t metadata_bytes() const {
    return (keys_.size() + spare_.size()) * (sizeof(Key) + 48);
  }

 private:
  Set keys_;
  std::vector<typename Set::node_type> spare_;
};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_BASE_RESERVED_SET_H_
