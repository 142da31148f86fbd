// The ring buffer that carries records to Weir. It is a file that Weir maps too, so writing a
// record takes no system call and a crash loses none. The greeting on the socket names the file,
// and the socket's closing tells each side that the other has gone.
#include "hook.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { CAPACITY = 1 << 20 };

// The state of Weir's side. `RingReader.ReaderState` has the same list.
enum reader_state {
  NOT_YET_READING,
  READING,
  // It saw the socket close. If this process is still here, its program closed it.
  ABANDONED,
  // It has failed, or its run is over.
  STOPPED,
};

// `RingReader.java` has the same layout. The counts are of words, and never wrap.
struct ring {
  _Alignas(64) _Atomic word written;
  _Alignas(64) _Atomic word read;
  _Alignas(64) _Atomic word exit_state;
  _Atomic word stopped;
  _Atomic word reader;
  _Alignas(64) char stop_reason[128];
  _Alignas(64) word words[CAPACITY];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct ring *_Atomic ring;
// A child of vfork shares the ring with this process, and must not end its trace.
static pid_t owner;
static time_t connected_at;
// How far `written` may go before `read` must be read again.
static word limit;
static _Atomic word generation;
static atomic_bool disabled;
// A later destructor than the hook's may make the process's first call.
static atomic_bool exiting;
// A signal handler may call the API, through exit(), on a thread that holds the lock.
static _Thread_local bool holds_lock;

// Hanging up opens all gates, since Weir will not learn of their commands.
static void stop(const char *reason, bool weir_knows) {
  if (atomic_exchange(&disabled, true)) return;
  struct ring *current = ring;
  if (!weir_knows && current != NULL) {
    snprintf(current->stop_reason, sizeof current->stop_reason, "%s", reason);
    current->stopped = 1;
  }
  if (!weir_knows && (current == NULL || current->reader != READING)) {
    notice_write("unrecorded", reason);
  }
  socket_hang_up();
  // Writing to a pipe that nobody reads would raise SIGPIPE.
  struct pollfd errors = {.fd = STDERR_FILENO, .events = POLLOUT};
  if (poll(&errors, 1, 0) == 1 && errors.revents == POLLOUT) {
    dprintf(STDERR_FILENO,
            "weir: %s calls cannot be recorded (%s); this process goes on unchecked\n", hook.api,
            reason);
  }
}

void ring_stop_recording(const char *reason) { stop(reason, false); }

// The space is allocated at once, since a full disk would later be a SIGBUS.
static struct ring *map_file(char *path) {
  errno = EFBIG;
  int file = may_write_file(sizeof(struct ring)) ? mkostemp(path, O_CLOEXEC) : -1;
  if (file < 0) return NULL;
  int failure;
  while ((failure = posix_fallocate(file, 0, sizeof(struct ring))) == EINTR) continue;
  void *mapped = MAP_FAILED;
  if (failure == 0) {
    mapped = mmap(NULL, sizeof(struct ring), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    failure = errno;
  }
  close(file);
  if (mapped != MAP_FAILED) return mapped;
  unlink(path);
  errno = failure;
  return NULL;
}

static time_t seconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec;
}

static void fail_to_connect(void) {
  char reason[128];
  snprintf(reason, sizeof reason, "it cannot connect to Weir: %m");
  ring_stop_recording(reason);
}

// A greeting without a file tells Weir that this process is not being recorded.
static void connect_to_weir(void) {
  if (!socket_connect()) {
    fail_to_connect();
    return;
  }
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s-XXXXXX", socket_path());
  struct ring *created = map_file(path);
  if (created == NULL) {
    const char *reason = strerror(errno);
    stop(reason, socket_greet("-", reason));
    return;
  }
  created->exit_state = exiting ? EXITED : NOT_EXITED;
  owner = getpid();
  connected_at = seconds_now();
  limit = CAPACITY;
  ring = created;
  if (!socket_greet(strrchr(path, '-') + 1, NULL)) fail_to_connect();
}

bool ring_is_read(void) {
  struct ring *current = ring;
  if (current != NULL && current->reader == NOT_YET_READING &&
      seconds_now() - connected_at > CONNECT_TIMEOUT_SECONDS) {
    ring_stop_recording("Weir did not take its connection");
  }
  return !disabled;
}

static bool await_room(word written) {
  while ((limit = ring->read + CAPACITY) == written) {
    if (ring->reader >= ABANDONED || !ring_is_read()) return false;
    enum socket_state state = socket_await(0, 1);
    if (state == LOST) ring_stop_recording("it closed the descriptor of its connection to Weir");
    if (state == HUNG_UP) stop("`weir run` has ended", ring->reader != NOT_YET_READING);
  }
  return true;
}

// Other threads may still read the old ring's header, so it stays mapped.
static void reconnect(void) {
  ring = NULL;
  generation++;
  socket_close();
  connect_to_weir();
}

// The slow paths make system calls, which must not change errno or cancel a thread in the lock.
static bool make_ready(bool full) {
  int saved = errno;
  int cancellation;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
  bool ready = true;
  if (full) {
    ready = await_room(ring->written);
  } else if (ring == NULL) {
    connect_to_weir();
  } else if (ring->reader == STOPPED) {
    stop("Weir has stopped checking it", true);
  } else {
    reconnect();
  }
  pthread_setcancelstate(cancellation, NULL);
  errno = saved;
  return ready && !disabled;
}

static bool is_connected(void) {
  return !disabled && ((ring != NULL && ring->reader < ABANDONED) || make_ready(false));
}

// A record longer than the free space passes through in pieces.
static void append(const word *words, size_t count) {
  struct ring *to = ring;
  word at = atomic_load_explicit(&to->written, memory_order_relaxed);
  for (size_t i = 0; i < count; i++) {
    if (at == limit) {
      atomic_store_explicit(&to->written, at, memory_order_release);
      if (!make_ready(true)) return;
    }
    to->words[at++ % CAPACITY] = words[i];
  }
  atomic_store_explicit(&to->written, at, memory_order_release);
}

static void stop_on_reentry(void) {
  char reason[128];
  snprintf(reason, sizeof reason, "a signal handler called %s in the middle of another call",
           hook.api);
  ring_stop_recording(reason);
}

static bool acquire(void) {
  if (holds_lock) {
    stop_on_reentry();
    return false;
  }
  holds_lock = true;
  pthread_mutex_lock(&lock);
  return true;
}

static void release(void) {
  pthread_mutex_unlock(&lock);
  holds_lock = false;
}

void ring_write(const word *words, size_t count) {
  if (!acquire()) return;
  if (is_connected()) append(words, count);
  release();
}

bool ring_connect(void) {
  if (!acquire()) return false;
  bool connected = is_connected();
  release();
  return connected;
}

word ring_generation(void) { return generation; }

void ring_set_exit_state(enum exit_state how) {
  if (how == EXITED) exiting = true;
  struct ring *current = ring;
  if (current != NULL && owner == getpid()) current->exit_state = how;
}

// The child has only the thread that forked, so the lock is initialized again, whoever held it.
static void after_fork(void) {
  int saved = errno;
  lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
  socket_close();
  struct ring *parents = atomic_exchange(&ring, NULL);
  if (parents != NULL) munmap(parents, sizeof *parents);
  generation++;
  errno = saved;
}

void ring_start(void) {
  socket_start();
  pthread_atfork(NULL, NULL, after_fork);
}
