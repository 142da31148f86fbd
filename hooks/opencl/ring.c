// Records go into a file that Weir maps too, so that writing one takes no system call and a crash
// loses none. The socket names that file, and by closing tells each side that the other has gone.
#include "layer.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { CAPACITY = 1 << 20 };

// `Ring.java` has the same layout. The counts are of words, and never wrap.
struct ring {
  _Alignas(64) _Atomic word written;
  _Alignas(64) _Atomic word read;
  _Alignas(64) _Atomic word exited;
  _Atomic word gave_up;
  // Weir saw the socket close. If this process is still here, its program closed it.
  _Atomic word abandoned;
  _Alignas(64) word words[CAPACITY];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct sockaddr_un address = {.sun_family = AF_UNIX};
static struct ring *_Atomic ring;
static int connection = -1;
// How far `written` may go before `read` must be looked at again.
static word limit;
static _Atomic word generation;
static atomic_bool off;
// A signal handler may call OpenCL, by way of exit(), on a thread that holds the lock.
static _Thread_local bool inside;

void ring_give_up(const char *reason) {
  if (atomic_exchange(&off, true)) return;
  if (ring != NULL) ring->gave_up = 1;
  fprintf(stderr, "weir: OpenCL calls cannot be recorded (%s); this process goes on unchecked\n",
          reason);
}

// The space is taken at once, since a full disk would later be a SIGBUS.
static struct ring *map_file(char *path) {
  int file = mkostemp(path, O_CLOEXEC);
  if (file < 0) return NULL;
  int failure = posix_fallocate(file, 0, sizeof(struct ring));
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

// It keeps off the standard streams' numbers, which a program may have closed and still write to.
static int open_socket(void) {
  int low = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (low < 0 || low > STDERR_FILENO) return low;
  int high = fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  close(low);
  return high;
}

// A greeting without a file tells Weir that this process is not being recorded.
static void connect_to_weir(void) {
  connection = open_socket();
  if (connection < 0 ||
      TEMP_FAILURE_RETRY(connect(connection, (struct sockaddr *)&address, sizeof address)) != 0) {
    ring_give_up(strerror(errno));
    return;
  }
  char path[sizeof address.sun_path + 8];
  snprintf(path, sizeof path, "%s-XXXXXX", address.sun_path);
  ring = map_file(path);
  if (ring == NULL) ring_give_up(strerror(errno));
  limit = CAPACITY;
  char greeting[64];
  int length = snprintf(greeting, sizeof greeting, "weir-opencl %d %s\n", (int)getpid(),
                        ring == NULL ? "-" : strrchr(path, '-') + 1);
  if (TEMP_FAILURE_RETRY(send(connection, greeting, (size_t)length, MSG_NOSIGNAL)) != length) {
    ring_give_up(strerror(errno));
  }
}

static void forget_ring(void) {
  struct ring *old = atomic_exchange(&ring, NULL);
  if (old != NULL) munmap(old, sizeof *old);
  connection = -1;
  generation++;
}

static bool await_room(word written) {
  while ((limit = ring->read + CAPACITY) == written) {
    struct pollfd weir = {.fd = connection};
    if (ring->abandoned) return false;
    if (poll(&weir, 1, 1) > 0 && (weir.revents & POLLHUP)) {
      ring_give_up("`weir run` has ended");
      return false;
    }
  }
  return true;
}

// The slow paths make system calls, which must not change errno or cancel a thread in the lock.
static bool make_ready(bool full) {
  int saved = errno;
  int cancellation;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
  bool ready = true;
  if (full) {
    ready = await_room(ring->written);
  } else {
    if (ring != NULL) forget_ring();
    connect_to_weir();
  }
  pthread_setcancelstate(cancellation, NULL);
  errno = saved;
  return ready && !off;
}

static bool is_connected(void) {
  return !off && ((ring != NULL && !ring->abandoned) || make_ready(false));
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

static void enter(void) {
  inside = true;
  pthread_mutex_lock(&lock);
}

static void leave(void) {
  pthread_mutex_unlock(&lock);
  inside = false;
}

void ring_write(const word *words, size_t count) {
  if (inside) return;
  enter();
  if (is_connected()) append(words, count);
  leave();
}

int ring_socket(void) {
  if (inside) return -1;
  enter();
  int socket = is_connected() ? connection : -1;
  leave();
  return socket;
}

word ring_generation(void) { return generation; }

// The child has only the thread that forked, so the lock is made anew, whoever held it.
static void after_fork(void) {
  lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
  if (ring != NULL && !ring->abandoned) close(connection);
  forget_ring();
}

void ring_start(void) {
  snprintf(address.sun_path, sizeof address.sun_path, "%s", getenv("WEIR_TRACE_SOCKET"));
  pthread_atfork(NULL, NULL, after_fork);
}

__attribute__((destructor)) static void note_exit(void) {
  if (ring != NULL) ring->exited = 1;
}
