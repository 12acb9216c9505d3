// The native methods of rankex.opensearch.engine.Native, over the C interface. Text crosses as
// UTF-8 bytes, since JNI's strings have an encoding of their own.

#include <jni.h>
#include <malloc.h>
#include <rankex/shard.h>

#include <cstring>
#include <iterator>
#include <memory>
#include <new>
#include <string>
#include <vector>

#define RANKEX_PACKAGE "rankex/opensearch/engine/"

namespace {

// Looked up once, since FindClass sees the plugin's classes only while the library is loading.
struct {
  jclass bytes;
  jclass failure;
  jmethodID new_failure;
  jclass ranking;
  jmethodID new_ranking;
  jmethodID get_as_int;
  jmethodID gather;
} java;

struct Failure {
  int code;
  std::string message;
};
// Java has an exception already.
struct Pending {};

void Check(rankex_error* error) {
  if (error == nullptr) return;
  const std::unique_ptr<rankex_error, decltype(&rankex_error_free)> owner(error, rankex_error_free);
  throw Failure{rankex_error_code(error), rankex_error_message(error)};
}

template <typename T>
T Made(T object) {
  return object != nullptr ? object : throw Pending();
}

template <typename T>
T* From(jlong handle) {
  return reinterpret_cast<T*>(handle);
}

jbyteArray ToJava(JNIEnv* env, rankex_bytes bytes) {
  jbyteArray array = Made(env->NewByteArray(bytes.size));
  env->SetByteArrayRegion(array, 0, bytes.size, static_cast<const jbyte*>(bytes.data));
  return array;
}

jbyteArray ToJava(JNIEnv* env, const char* text) { return ToJava(env, {text, std::strlen(text)}); }

std::string Bytes(JNIEnv* env, jbyteArray array) {
  std::string bytes(env->GetArrayLength(array), '\0');
  env->GetByteArrayRegion(array, 0, bytes.size(), reinterpret_cast<jbyte*>(bytes.data()));
  return bytes;
}

// For the calls that take a C string, which would end at the first NUL.
std::string Text(JNIEnv* env, jbyteArray array) {
  std::string text = Bytes(env, array);
  if (text.find('\0') == std::string::npos) return text;
  throw Failure{RANKEX_INVALID, "a name or an expression has a NUL character"};
}

std::vector<std::string> Each(JNIEnv* env, jobjectArray arrays, decltype(Bytes) read) {
  std::vector<std::string> all(env->GetArrayLength(arrays));
  for (size_t i = 0; i < all.size(); ++i) {
    auto* array = static_cast<jbyteArray>(env->GetObjectArrayElement(arrays, i));
    all[i] = read(env, array);
    env->DeleteLocalRef(array);
  }
  return all;
}

void Raise(JNIEnv* env, int code, const char* message) noexcept {
  if (env->ExceptionCheck()) return;
  try {
    jobject failure = env->NewObject(java.failure, java.new_failure, code, ToJava(env, message));
    env->Throw(static_cast<jthrowable>(Made(failure)));
  } catch (const Pending&) {
    return;  // Java has an exception of its own to throw.
  }
}

// Gives a function the signature of a static native method. An exception that left it would end
// the process.
template <auto kFunction>
struct Method;

template <typename Result, typename... Arguments, Result (*kFunction)(JNIEnv*, Arguments...)>
struct Method<kFunction> {
  static Result Call(JNIEnv* env, jclass, Arguments... arguments) noexcept {
    try {
      return kFunction(env, arguments...);
    } catch (const Failure& failure) {
      Raise(env, failure.code, failure.message.c_str());
    } catch (const std::bad_alloc&) {
      Raise(env, RANKEX_RESOURCE_EXHAUSTED, "out of memory");
    } catch (...) {
      Raise(env, RANKEX_INTERNAL, "an unknown exception");
    }
    return Result();
  }
};

template <typename T, void (*kFunction)(T*)>
void OnHandle(JNIEnv*, jlong handle) {
  kFunction(From<T>(handle));
}

jlong MemoryInUse(JNIEnv*) { return rankex_memory_in_use().bytes; }
jlong MemoryRefusals(JNIEnv*) { return rankex_memory_in_use().refusals; }
jlong MemoryWanted(JNIEnv*) { return rankex_memory_in_use().wanted; }
void SetMemoryLimit(JNIEnv*, jlong bytes) { rankex_memory_set_limit(bytes); }

jlong MallocBytes(JNIEnv*) {
  const struct mallinfo2 usage = mallinfo2();
  return usage.uordblks + usage.hblkhd;
}
void ReleaseFreePages(JNIEnv*) { malloc_trim(0); }

// Once a large block has been freed, glibc puts blocks of that size into its arenas, and lets each
// keep twice as much free at its end, where malloc_trim does not reach. Every thread that has
// imported a model would so hold on to the peak. Setting the thresholds stops them from rising.
void FixMallocThresholds() {
  mallopt(M_MMAP_THRESHOLD, 4 << 20);  // From here on, buffers ask for huge pages.
  mallopt(M_TRIM_THRESHOLD, 512 << 10);
}

jlong NewBuffer(JNIEnv*) {
  rankex_buffer* buffer = nullptr;
  Check(rankex_buffer_new(&buffer));
  return reinterpret_cast<jlong>(buffer);
}

jobject Resize(JNIEnv* env, jlong buffer, jint size) {
  Check(rankex_buffer_resize(From<rankex_buffer>(buffer), size));
  return env->NewDirectByteBuffer(rankex_buffer_data(From<rankex_buffer>(buffer)), size);
}

jbyteArray FieldType(JNIEnv* env, jbyteArray type) {
  char* normal = nullptr;
  Check(rankex_field_type(Text(env, type).c_str(), &normal));
  const std::unique_ptr<char, decltype(&rankex_string_free)> owner(normal, rankex_string_free);
  return ToJava(env, normal);
}

template <auto kConvert>
jbyteArray ConvertTensor(JNIEnv* env, jbyteArray type, jbyteArray given) {
  const std::unique_ptr<rankex_buffer, decltype(&rankex_buffer_free)> result(
      From<rankex_buffer>(NewBuffer(env)), rankex_buffer_free);
  const std::string bytes = Bytes(env, given);
  Check(kConvert(Text(env, type).c_str(), {bytes.data(), bytes.size()}, result.get()));
  return ToJava(env, {rankex_buffer_data(result.get()), rankex_buffer_size(result.get())});
}

jlong LoadApplication(JNIEnv* env, jobjectArray given_paths, jobjectArray given_contents,
                      jlongArray given_limits) {
  const std::vector<std::string> paths = Each(env, given_paths, Text);
  const std::vector<std::string> contents = Each(env, given_contents, Bytes);
  std::vector<rankex_file> files(paths.size());
  for (size_t i = 0; i < files.size(); ++i) {
    files[i] = {paths[i].c_str(), contents.at(i).data(), contents[i].size()};
  }
  rankex_application* application = nullptr;
  size_t limits[4];
  env->GetLongArrayRegion(given_limits, 0, std::size(limits), reinterpret_cast<jlong*>(limits));
  Check(rankex_application_from_files_within({limits[0], limits[1], limits[2], limits[3]},
                                             files.data(), files.size(), &application));
  return reinterpret_cast<jlong>(application);
}

jbyteArray ProfileName(JNIEnv* env, jlong application, jint index) {
  const char* name = rankex_application_profile(From<rankex_application>(application), index);
  return name != nullptr ? ToJava(env, name) : nullptr;
}

struct Interrupt {
  JNIEnv* env;
  jobject supplier;  // An IntSupplier.

  rankex_interrupt View() {
    const auto ask = [](void* user) -> int {
      const auto& [env, supplier] = *static_cast<Interrupt*>(user);
      const jint code = env->CallIntMethod(supplier, java.get_as_int);
      return env->ExceptionCheck() ? RANKEX_CANCELLED : code;
    };
    return {ask, this};
  }
};

struct Query {
  std::string body;
  jint hits;
  Interrupt interrupt;

  rankex_shard_query View() {
    return {{body.data(), body.size()}, static_cast<size_t>(hits), interrupt.View()};
  }
};

jlong Compile(JNIEnv* env, jlong application, jbyteArray name, jbyteArray expression,
              jobject supplier) {
  Interrupt interrupt = {env, supplier};
  rankex_shard_profile* profile = nullptr;
  Check(rankex_shard_profile_compile(From<rankex_application>(application), Text(env, name).c_str(),
                                     Text(env, expression).c_str(), interrupt.View(), &profile));
  return reinterpret_cast<jlong>(profile);
}

jbyteArray Describe(JNIEnv* env, jlong profile) {
  return ToJava(env, rankex_shard_profile_describe(From<rankex_shard_profile>(profile)));
}

jobject TakeRanking(JNIEnv* env, rankex_shard_ranking* ranking) {
  const std::unique_ptr<rankex_shard_ranking, decltype(&rankex_shard_ranking_free)> owner(
      ranking, rankex_shard_ranking_free);
  const rankex_shard_summary summary = rankex_shard_ranking_summary(ranking);
  jintArray rows = Made(env->NewIntArray(summary.hits));
  jdoubleArray scores = Made(env->NewDoubleArray(summary.hits));
  jobjectArray details = Made(env->NewObjectArray(summary.hits, java.bytes, nullptr));
  jobjectArray records = Made(env->NewObjectArray(summary.hits, java.bytes, nullptr));
  for (size_t i = 0; i < summary.hits; ++i) {
    const rankex_shard_hit hit = rankex_shard_ranking_hit(ranking, i);
    const auto row = static_cast<jint>(hit.row);
    env->SetIntArrayRegion(rows, i, 1, &row);
    env->SetDoubleArrayRegion(scores, i, 1, &hit.score);
    for (const auto& [list, bytes] : {std::pair(details, hit.details), {records, hit.record}}) {
      if (bytes.size == 0) continue;
      jbyteArray element = ToJava(env, bytes);
      env->SetObjectArrayElement(list, i, element);
      env->DeleteLocalRef(element);
    }
  }
  std::string warnings;
  for (size_t i = 0; const char* warning = rankex_shard_ranking_warning(ranking, i); ++i) {
    warnings.append(warning).push_back('\n');
  }
  return env->NewObject(java.ranking, java.new_ranking, rows, scores, details, records,
                        static_cast<jint>(summary.dropped),
                        static_cast<jboolean>(summary.has_drop_limit),
                        ToJava(env, warnings.c_str()));
}

// Has a Window.Gatherer fill a buffer.
struct Gatherer {
  JNIEnv* env;
  jobject gatherer;
  rankex_buffer* buffer;
  std::vector<rankex_values> values;

  jintArray ToArray(const uint32_t* numbers, size_t count) const {
    jintArray array = Made(env->NewIntArray(count));
    env->SetIntArrayRegion(array, 0, count, reinterpret_cast<const jint*>(numbers));
    return array;
  }

  // Java answers with the members of each rankex_values, and an offset in place of its data.
  void Gather(jintArray inputs, jintArray rows) {
    auto* answer =
        static_cast<jintArray>(env->CallObjectMethod(gatherer, java.gather, inputs, rows));
    if (env->ExceptionCheck()) throw Pending();
    std::vector<jint> layout(env->GetArrayLength(answer));
    env->GetIntArrayRegion(answer, 0, layout.size(), layout.data());
    for (jobject array : {inputs, rows, answer}) env->DeleteLocalRef(array);
    auto* start = static_cast<char*>(rankex_buffer_data(buffer));
    values.clear();
    for (size_t i = 0; i + 3 < layout.size(); i += 4) {
      values.push_back({layout[i], start + layout[i + 1], static_cast<size_t>(layout[i + 2]),
                        static_cast<size_t>(layout[i + 3])});
    }
  }

  static int Call(void* user, const uint32_t* inputs, size_t input_count, const uint32_t* rows,
                  size_t row_count, const rankex_values** values, size_t* value_count) noexcept {
    Gatherer& self = *static_cast<Gatherer*>(user);
    try {
      jintArray wanted = self.ToArray(inputs, input_count);
      self.Gather(wanted, self.ToArray(rows, row_count));
    } catch (...) {
      return RANKEX_CANCELLED;  // The caller gets Java's exception, if there is one.
    }
    *values = self.values.data();
    *value_count = self.values.size();
    return 0;
  }
};

jobject RankWindow(JNIEnv* env, jlong profile, jbyteArray body, jint hits, jobject interrupt,
                   jint documents, jlong buffer, jobject given_gatherer, jint flags) {
  Gatherer gatherer = {env, given_gatherer, From<rankex_buffer>(buffer)};
  Query query = {Bytes(env, body), hits, {env, interrupt}};
  const rankex_shard_query view = query.View();
  rankex_shard_ranking* ranking = nullptr;
  Check(rankex_shard_rank_gathering(From<rankex_shard_profile>(profile), &view, documents,
                                    {Gatherer::Call, &gatherer}, flags, &ranking));
  return TakeRanking(env, ranking);
}

jlong GlobalDepth(JNIEnv* env, jlong profile, jbyteArray body) {
  const std::string text = Bytes(env, body);
  size_t depth = 0;
  Check(
      rankex_global_depth(From<rankex_shard_profile>(profile), {text.data(), text.size()}, &depth));
  return depth;
}

jobject RankRecords(JNIEnv* env, jlong profile, jbyteArray body, jint hits, jobject interrupt,
                    jobjectArray given_records) {
  const std::vector<std::string> copies = Each(env, given_records, Bytes);
  std::vector<rankex_bytes> records;
  records.reserve(copies.size());
  for (const std::string& copy : copies) records.push_back({copy.data(), copy.size()});
  Query query = {Bytes(env, body), hits, {env, interrupt}};
  const rankex_shard_query view = query.View();
  rankex_shard_ranking* ranking = nullptr;
  Check(rankex_global_rank(From<rankex_shard_profile>(profile), &view, records.data(),
                           records.size(), &ranking));
  return TakeRanking(env, ranking);
}

template <auto kFunction>
JNINativeMethod Row(const char* name, const char* signature) {
  return {const_cast<char*>(name), const_cast<char*>(signature),
          reinterpret_cast<void*>(Method<kFunction>::Call)};
}

void Register(JNIEnv* env) {
  const auto keep = [&](const char* name) {
    return static_cast<jclass>(Made(env->NewGlobalRef(Made(env->FindClass(name)))));
  };
  java.bytes = keep("[B");
  java.failure = keep(RANKEX_PACKAGE "Native$Failure");
  java.new_failure = Made(env->GetMethodID(java.failure, "<init>", "(I[B)V"));
  java.ranking = keep(RANKEX_PACKAGE "Ranking");
  java.new_ranking = Made(env->GetMethodID(java.ranking, "<init>", "([I[D[[B[[BIZ[B)V"));
  java.get_as_int =
      Made(env->GetMethodID(keep("java/util/function/IntSupplier"), "getAsInt", "()I"));
  java.gather =
      Made(env->GetMethodID(keep(RANKEX_PACKAGE "Window$Gatherer"), "gather", "([I[I)[I"));

#define RANKEX_INTERRUPT "Ljava/util/function/IntSupplier;"
#define RANKEX_QUERY "J[BI" RANKEX_INTERRUPT
#define RANKEX_RANKING "L" RANKEX_PACKAGE "Ranking;"
  const JNINativeMethod methods[] = {
      Row<MemoryInUse>("memoryInUse", "()J"),
      Row<MemoryRefusals>("memoryRefusals", "()J"),
      Row<MemoryWanted>("memoryWanted", "()J"),
      Row<SetMemoryLimit>("setMemoryLimit", "(J)V"),
      Row<MallocBytes>("mallocBytes", "()J"),
      Row<ReleaseFreePages>("releaseFreePages", "()V"),
      Row<NewBuffer>("newBuffer", "()J"),
      Row<Resize>("resize", "(JI)Ljava/nio/ByteBuffer;"),
      Row<OnHandle<rankex_buffer, rankex_buffer_free>>("freeBuffer", "(J)V"),
      Row<FieldType>("fieldType", "([B)[B"),
      Row<ConvertTensor<rankex_field_pack>>("pack", "([B[B)[B"),
      Row<ConvertTensor<rankex_field_unpack>>("unpack", "([B[B)[B"),
      Row<LoadApplication>("loadApplication", "([[B[[B[J)J"),
      Row<ProfileName>("profileName", "(JI)[B"),
      Row<OnHandle<rankex_application, rankex_application_free>>("freeApplication", "(J)V"),
      Row<Compile>("compile", "(J[B[B" RANKEX_INTERRUPT ")J"),
      Row<Describe>("describe", "(J)[B"),
      Row<OnHandle<const rankex_shard_profile, rankex_shard_profile_trim>>("trim", "(J)V"),
      Row<OnHandle<rankex_shard_profile, rankex_shard_profile_free>>("freeProfile", "(J)V"),
      Row<RankWindow>("rankWindow",
                      "(" RANKEX_QUERY "IJL" RANKEX_PACKAGE "Window$Gatherer;I)" RANKEX_RANKING),
      Row<GlobalDepth>("globalDepth", "(J[B)J"),
      Row<RankRecords>("rankRecords", "(" RANKEX_QUERY "[[B)" RANKEX_RANKING),
  };
  jclass native = Made(env->FindClass(RANKEX_PACKAGE "Native"));
  if (env->RegisterNatives(native, methods, std::size(methods)) != JNI_OK) throw Pending();
}

}  // namespace

// Binding every method here makes a mismatch stop the node's start, and not a search thread.
extern "C" JNIEXPORT jint JNI_OnLoad(JavaVM* machine, void*) {
  JNIEnv* env = nullptr;
  if (machine->GetEnv(reinterpret_cast<void**>(&env), JNI_VERSION_10) != JNI_OK) return JNI_ERR;
  try {
    Register(env);
    FixMallocThresholds();
    return JNI_VERSION_10;
  } catch (const Pending&) {
    return JNI_ERR;
  }
}
