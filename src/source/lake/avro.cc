// Avro's object container files, which carry their own schema.

#include <algorithm>
#include <cstring>
#include <deque>
#include <map>

#include "source/lake/metadata_files.h"
#include "storage/files.h"

namespace kyanite::source {
namespace {

enum class Kind : uint8_t {
  kNull,
  kBoolean,
  kLong,
  kFloat,
  kDouble,
  kBytes,
  kString,
  kRecord,
  kArray,
  kMap,
  kFixed,
  kUnion
};

struct Node {
  struct Child {
    const Node* node = nullptr;
    std::string name;
    bool is_skipped = false;
  };

  Kind kind = Kind::kNull;
  std::vector<Child> children;
  size_t size = 0;
};

class Schema {
 public:
  Schema(const std::string& path, const Json& text, std::span<const std::string_view> skipped)
      : path_(path), skipped_(skipped), root_(Compile(text)) {}

  [[nodiscard]] const Node& root() const { return *root_; }

 private:
  const Node* Compile(const Json& type) {
    static const std::map<std::string, Kind> kKinds{
        {"null", Kind::kNull},     {"boolean", Kind::kBoolean}, {"int", Kind::kLong},      {"long", Kind::kLong},
        {"enum", Kind::kLong},     {"float", Kind::kFloat},     {"double", Kind::kDouble}, {"bytes", Kind::kBytes},
        {"string", Kind::kString}, {"record", Kind::kRecord},   {"array", Kind::kArray},   {"map", Kind::kMap},
        {"fixed", Kind::kFixed}};
    if (type.is_array()) {
      Node& node = nodes_.emplace_back(Kind::kUnion);
      std::ranges::for_each(type, [&](const Json& branch) { node.children.push_back({Compile(branch)}); });
      return &node;
    }
    if (type.is_object() && !type.at("type").is_string()) {
      return Compile(type.at("type"));
    }
    const auto name = (type.is_object() ? type.at("type") : type).get<std::string>();
    if (!kKinds.contains(name)) {  // A type cannot hold itself, since it is named only once it is whole.
      const auto known = named_.find(name.substr(name.rfind('.') + 1));
      return known != named_.end() ? known->second : throw Unsupported(path_, fmt::format("the Avro type '{}'", name));
    }
    Node& node = nodes_.emplace_back(kKinds.at(name));
    if (node.kind == Kind::kRecord) {
      for (const Json& field : type.at("fields")) {
        const auto own = field.at("name").get<std::string>();
        node.children.push_back({Compile(field.at("type")), own, std::ranges::count(skipped_, own) != 0});
      }
    } else if (node.kind == Kind::kArray || node.kind == Kind::kMap) {
      node.children.push_back({Compile(type.at(node.kind == Kind::kArray ? "items" : "values"))});
    } else if (node.kind == Kind::kFixed) {
      node.size = type.at("size").get<size_t>();
    }
    if (type.is_object() && type.contains("name")) {
      const auto own = type["name"].get<std::string>();
      named_[own.substr(own.rfind('.') + 1)] = &node;
    }
    return &node;
  }

  const std::string& path_;
  std::span<const std::string_view> skipped_;
  std::deque<Node> nodes_;
  std::map<std::string, const Node*> named_;
  const Node* root_;
};

class Decoder {
 public:
  Decoder(const std::string& path, std::string_view bytes)
      : path_(path), rest_(bytes), steps_left_(kStepsPerByte * (bytes.size() + 1)) {}

  [[nodiscard]] bool is_done() const { return rest_.empty(); }

  std::string_view Take(uint64_t size) {
    if (size > rest_.size()) {
      throw Damaged(path_, "it is cut short");
    }
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  int64_t Long() {
    uint64_t bits = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const auto byte = static_cast<uint8_t>(Take(1).front());
      bits |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) {
        return static_cast<int64_t>((bits >> 1) ^ -(bits & 1));
      }
    }
    throw Damaged(path_, "a number is too long");
  }

  std::string_view Bytes() { return Take(Long()); }

  /// Calls `read` for each item of an array or a map.
  template <typename Read>
  void Items(Read read) {
    for (int64_t count = Long(); count != 0; count = Long()) {
      if (count < 0) {
        Long();  // The block's size.
      }
      for (; count != 0; count += count < 0 ? 1 : -1) {
        read();
      }
    }
  }

  /// Null unless it `keeps` the value.
  Json Value(const Node& node, bool keeps) {
    if (steps_left_-- == 0) {  // A null takes no bytes, so a count alone could keep it busy for ever.
      throw Damaged(path_, "it claims more values than it holds");
    }
    switch (node.kind) {
      case Kind::kNull:
        return nullptr;
      case Kind::kBoolean:
        return Take(1).front() != 0;
      case Kind::kLong:
        return Long();
      case Kind::kFloat:
        return Number<float>();
      case Kind::kDouble:
        return Number<double>();
      case Kind::kUnion: {
        const auto branch = static_cast<uint64_t>(Long());
        return branch < node.children.size() ? Value(*node.children[branch].node, keeps)
                                             : throw Damaged(path_, "a union has no such branch");
      }
      case Kind::kRecord:
      case Kind::kArray:
      case Kind::kMap:
        return Nested(node, keeps);
      default: {
        const std::string_view bytes = node.kind == Kind::kFixed ? Take(node.size) : Bytes();
        return !keeps ? Json() : node.kind == Kind::kString ? Json(bytes) : Json::binary({bytes.begin(), bytes.end()});
      }
    }
  }

 private:
  static constexpr uint64_t kStepsPerByte = 16;

  template <typename T>
  Json Number() {
    T value = 0;
    const std::string_view bytes = Take(sizeof(T));
    std::memcpy(&value, bytes.data(), bytes.size());
    return value;
  }

  Json Nested(const Node& node, bool keeps) {
    Json all = !keeps ? Json() : node.kind == Kind::kArray ? Json::array() : Json::object();
    if (node.kind == Kind::kRecord) {
      for (const Node::Child& field : node.children) {
        if (Json value = Value(*field.node, keeps && !field.is_skipped); keeps && !field.is_skipped) {
          all[field.name] = std::move(value);
        }
      }
      return all;
    }
    Items([&] {
      const std::string_view key = node.kind == Kind::kMap ? Bytes() : "";
      if (Json value = Value(*node.children.front().node, keeps); keeps) {
        (node.kind == Kind::kMap ? all[std::string(key)] : all.emplace_back()) = std::move(value);
      }
    });
    return all;
  }

  const std::string& path_;
  std::string_view rest_;
  uint64_t steps_left_;
};

}  // namespace

void ReadAvro(const std::string& path, std::span<const std::string_view> skipped, const RecordVisitor& visit) {
  constexpr size_t kMarkerBytes = 16;
  const std::string bytes = storage::ReadBytes(path);
  Decoder file(path, bytes);
  if (file.Take(4) != "Obj\1") {
    throw Damaged(path, "it is no Avro file");
  }
  std::map<std::string_view, std::string_view> header{{"avro.codec", "null"}};
  file.Items([&] {
    const std::string_view key = file.Bytes();
    header[key] = file.Bytes();
  });
  const std::string_view marker = file.Take(kMarkerBytes);
  const std::string_view codec = header["avro.codec"];
  Reading(path, [&] {
    const Schema schema(path, ParseJson(header["avro.schema"]), skipped);
    while (!file.is_done()) {
      const int64_t count = file.Long();
      std::string_view stored = file.Bytes();
      stored.remove_suffix(codec == "snappy" ? std::min<size_t>(4, stored.size()) : 0);  // Its checksum.
      const std::string text = codec == "null" ? std::string(stored) : Decompress(stored, codec, path);
      Decoder block(path, text);
      for (int64_t record = 0; record < count; ++record) {
        visit(block.Value(schema.root(), true));
      }
      if (!block.is_done() || file.Take(kMarkerBytes) != marker) {
        throw Damaged(path, "a block does not end where it should");
      }
    }
  });
}

}  // namespace kyanite::source
