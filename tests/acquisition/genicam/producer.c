/* A GenTL producer with one camera, for tests. It opens no socket. fake_camera.py drives it through files that lie
 * beside the loaded library:
 *
 *   camera.xml   the node map, which serves every module
 *   registers    64-bit words mapped by both sides: the switches below, then the camera's features
 *   frames       a FIFO of Header and payload, made anew for each acquisition so that none starts in mid-frame
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { OK = 0, NOT_IMPLEMENTED = -1003, DENIED = -1005, IO = -1010, TIMEOUT = -1011, BAD_ADDRESS = -1015,
       TOO_SMALL = -1016, EXHAUSTED = -1020 };
enum { STRING = 1, INT32 = 5, UINT32 = 6, UINT64 = 8, POINTER = 10, BOOL8 = 11, SIZE = 12 };
enum { PLUG, HANGS, REFUSED_QUERIES, ACQUIRING, SLOW_WRITE, FILLED }; /* PLUG is 0 when unplugged, and differs after each replug. */
enum { REGISTER_BYTES = 4096, MOST_BUFFERS = 1024 };

typedef void *Handle;
typedef struct {
    uint64_t id, width, height, rows, format, padding, offset, incomplete, wait, timestamp_ns, bytes;
} Header;
typedef struct { char *base; size_t size; void *owner; Header frame; } Buffer;
typedef struct { Buffer *items[MOST_BUFFERS]; size_t first, count; } Queue;

static char folder[PATH_MAX], system_, interface, device, remote, stream, event;
static volatile int64_t *registers;
static int64_t opened_plug, known_hangs;
static int registers_fd, fifo_fd = -1;
static Buffer buffers[MOST_BUFFERS];
static Queue empty, filled;
static uint64_t underruns;
static pthread_t feeder;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;

static const char *beside(const char *prefix, const char *name) {
    static char path[PATH_MAX + 64];
    snprintf(path, sizeof path, "%s%s/%s", prefix, folder, name);
    return path;
}

static void push(Queue *queue, Buffer *buffer) {
    queue->items[(queue->first + queue->count++) % MOST_BUFFERS] = buffer;
    pthread_cond_broadcast(&changed);
}

static Buffer *pop(Queue *queue) {
    if (!queue->count) return NULL;
    queue->count--;
    return queue->items[queue->first++ % MOST_BUFFERS];
}

static int connected(void) { return registers[PLUG] && registers[PLUG] == opened_plug; }

/* Answers to queries. With no destination, the caller is asking for the size. */

#define ANSWER int32_t *type, void *out, size_t *size
#define TEXT(text) give(STRING, text, strlen(text) + 1, type, out, size)
#define NUMBER(kind, c_type, value) give(kind, &(c_type){value}, sizeof(c_type), type, out, size)

static int give(int32_t kind, const void *value, size_t bytes, ANSWER) {
    if (type) *type = kind;
    if (out && *size < bytes) return TOO_SMALL;
    if (out) memcpy(out, value, bytes);
    *size = bytes;
    return OK;
}

static int name(const char *text, char *out, size_t *size) { return give(STRING, text, strlen(text) + 1, 0, out, size); }
static int handle(Handle *out, void *module) { *out = module; return OK; }
static int count(uint32_t *out, uint32_t number) { *out = number; return OK; }

/* The library and its ports */

int GCInitLib(void) {
    Dl_info library;
    dladdr(folder, &library);
    snprintf(folder, sizeof folder, "%s", library.dli_fname);
    *strrchr(folder, '/') = 0;
    registers_fd = open(beside("", "registers"), O_RDWR | O_CLOEXEC);
    registers = mmap(NULL, REGISTER_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, registers_fd, 0);
    if (registers == MAP_FAILED) return IO;
    known_hangs = registers[HANGS];
    return OK;
}

int GCCloseLib(void) {
    munmap((void *)registers, REGISTER_BYTES);
    close(registers_fd);
    return OK;
}

int GCGetLastError(int32_t *code, char *out, size_t *size) {
    *code = IO;
    return name("the test camera refused", out, size);
}

int GCGetInfo(int32_t query, ANSWER) {
    switch (query) {
    case 4: return TEXT("Custom");
    case 8: return NUMBER(INT32, int32_t, 0);   /* ASCII */
    case 9: return NUMBER(UINT32, uint32_t, 1); /* GenTL 1.5 */
    case 10: return NUMBER(UINT32, uint32_t, 5);
    default: return query < 8 ? TEXT("slatecheck") : NOT_IMPLEMENTED;
    }
}

int GCGetNumPortURLs(Handle port, uint32_t *out) { return count(out, 1); }

int GCGetPortURLInfo(Handle port, uint32_t index, int32_t query, ANSWER) {
    return query == 0 ? TEXT(beside("file://", "camera.xml")) : NOT_IMPLEMENTED;
}

int GCGetPortInfo(Handle port, int32_t query, ANSWER) {
    if (query >= 5 && query <= 10) /* Little-endian, readable and writable. */
        return NUMBER(BOOL8, uint8_t, query == 5 || query == 7 || query == 8);
    return TEXT("Device");
}

static int transfer(uint64_t address, void *to, const void *from, size_t bytes) {
    if (!connected()) return IO;
    if (address + bytes > REGISTER_BYTES) return BAD_ADDRESS;
    memcpy(to, from, bytes);
    return OK;
}

int GCReadPort(Handle port, uint64_t address, void *out, size_t *size) {
    return transfer(address, out, (char *)registers + address, *size);
}

int GCWritePort(Handle port, uint64_t address, const void *in, size_t *size) {
    if (registers[SLOW_WRITE] == 1) registers[SLOW_WRITE] = 2; /* Says that a write is being held up. */
    while (registers[SLOW_WRITE]) usleep(1000);
    return transfer(address, (char *)registers + address, in, *size);
}

/* One system, with one interface, with one device */

int TLOpen(Handle *out) { return handle(out, &system_); }
int TLClose(Handle self) { return OK; }
int TLGetInfo(Handle self, int32_t query, ANSWER) { return GCGetInfo(query, type, out, size); }
int TLGetNumInterfaces(Handle self, uint32_t *out) { return count(out, 1); }
int TLGetInterfaceID(Handle self, uint32_t index, char *out, size_t *size) { return name("fifo", out, size); }
int TLOpenInterface(Handle self, const char *id, Handle *out) { return handle(out, &interface); }

int TLUpdateInterfaceList(Handle self, uint8_t *differs, uint64_t timeout_ms) {
    if (differs) *differs = 1;
    return OK;
}

int IFClose(Handle self) { return OK; }
int IFGetInfo(Handle self, int32_t query, ANSWER) { return TEXT(query == 2 ? "Custom" : "fifo"); }
int IFUpdateDeviceList(Handle self, uint8_t *differs, uint64_t ms) { return TLUpdateInterfaceList(self, differs, ms); }
int IFGetNumDevices(Handle self, uint32_t *out) { return count(out, registers[PLUG] != 0); }
int IFGetDeviceID(Handle self, uint32_t index, char *out, size_t *size) { return name("camera", out, size); }

int DevGetInfo(Handle self, int32_t query, ANSWER) {
    switch (query) {
    case 0: case 4: return TEXT("camera");
    case 1: return TEXT("slatecheck");
    case 2: return TEXT("Test camera");
    case 3: return TEXT("Custom");
    case 5: return NUMBER(INT32, int32_t, 1); /* Free to open. */
    case 7: return TEXT("2291");
    default: return NOT_IMPLEMENTED;
    }
}

int IFGetDeviceInfo(Handle self, const char *id, int32_t query, ANSWER) { return DevGetInfo(0, query, type, out, size); }

int IFOpenDevice(Handle self, const char *id, int32_t access, Handle *out) {
    if (flock(registers_fd, LOCK_EX | LOCK_NB)) return DENIED;
    opened_plug = registers[PLUG];
    registers[ACQUIRING] = 0;
    return handle(out, &device);
}

int DevClose(Handle self) { return flock(registers_fd, LOCK_UN) ? IO : OK; }
int DevGetPort(Handle self, Handle *out) { return handle(out, &remote); }
int DevGetNumDataStreams(Handle self, uint32_t *out) { return count(out, 1); }
int DevGetDataStreamID(Handle self, uint32_t index, char *out, size_t *size) { return name("stream", out, size); }
int DevOpenDataStream(Handle self, const char *id, Handle *out) { return handle(out, &stream); }

/* The stream. Its feeder thread is cancelled where it waits. */

static void receive(void *into, size_t bytes) {
    static char bin[1 << 16];
    for (size_t done = 0; done < bytes;) {
        size_t left = bytes - done;
        ssize_t got = into ? read(fifo_fd, (char *)into + done, left)
                           : read(fifo_fd, bin, left < sizeof bin ? left : sizeof bin);
        if (got > 0) done += got;
    }
}

static void unlock(void *unused) { pthread_mutex_unlock(&lock); }

static Buffer *take_empty(int wait) {
    Buffer *buffer;
    pthread_mutex_lock(&lock);
    pthread_cleanup_push(unlock, NULL);
    while (wait && !empty.count) pthread_cond_wait(&changed, &lock);
    buffer = pop(&empty);
    underruns += !buffer;
    pthread_cleanup_pop(1);
    return buffer;
}

static void *feed(void *unused) {
    for (;;) {
        Header frame;
        receive(&frame, sizeof frame);
        Buffer *buffer = take_empty(frame.wait);
        size_t kept = !buffer ? 0 : frame.bytes < buffer->size ? frame.bytes : buffer->size;
        if (buffer) receive(buffer->base, kept);
        receive(NULL, frame.bytes - kept);
        if (!buffer) continue;
        frame.incomplete |= kept < frame.bytes;
        buffer->frame = frame;
        pthread_mutex_lock(&lock);
        push(&filled, buffer);
        registers[FILLED]++;
        pthread_mutex_unlock(&lock);
    }
    return NULL;
}

int DSStartAcquisition(Handle self, int32_t flags, uint64_t frames) {
    const char *path = beside("", "frames");
    unlink(path);
    /* Holding the writing end too means that a sender's closing is not an end of file. */
    if (mkfifo(path, 0600) || (fifo_fd = open(path, O_RDWR | O_CLOEXEC)) < 0) return IO;
    fcntl(fifo_fd, F_SETPIPE_SZ, 1 << 20);
    return pthread_create(&feeder, NULL, feed, NULL) ? EXHAUSTED : OK;
}

int DSStopAcquisition(Handle self, int32_t flags) {
    if (fifo_fd < 0) return OK;
    pthread_cancel(feeder);
    pthread_join(feeder, NULL);
    close(fifo_fd);
    fifo_fd = -1;
    return OK;
}

int DSClose(Handle self) { return DSStopAcquisition(self, 0); }

int DSAnnounceBuffer(Handle self, void *base, size_t size, void *owner, Handle *out) {
    for (Buffer *buffer = buffers; buffer < buffers + MOST_BUFFERS; buffer++)
        if (!buffer->base) {
            *buffer = (Buffer){.base = base, .size = size, .owner = owner};
            return handle(out, buffer);
        }
    return EXHAUSTED;
}

int DSRevokeBuffer(Handle self, Buffer *buffer, void **base, void **owner) {
    if (base) *base = buffer->base;
    if (owner) *owner = buffer->owner;
    buffer->base = NULL;
    return OK;
}

int DSQueueBuffer(Handle self, Buffer *buffer) {
    /* Spoil it at once, as the next frame soon would, so that any reading after this shows. */
    memset(buffer->base, 0xA5, buffer->size < 256 ? buffer->size : 256);
    buffer->frame.id = 0xDEAD;
    pthread_mutex_lock(&lock);
    push(&empty, buffer);
    pthread_mutex_unlock(&lock);
    return OK;
}

int DSFlushQueue(Handle self, int32_t operation) {
    pthread_mutex_lock(&lock);
    filled.count = 0;
    if (operation == 4) empty.count = 0; /* Discard all. */
    pthread_mutex_unlock(&lock);
    return OK;
}

int DSGetInfo(Handle self, int32_t query, ANSWER) {
    switch (query) {
    case 0: return TEXT("stream");
    case 2: return NUMBER(UINT64, uint64_t, underruns);
    case 5: return NUMBER(SIZE, size_t, filled.count);
    case 8: return NUMBER(BOOL8, uint8_t, fifo_fd >= 0);
    case 9: return NUMBER(BOOL8, uint8_t, 0); /* The node map gives the payload's size. */
    case 10: return TEXT("Custom");
    case 12: return NUMBER(SIZE, size_t, 1);  /* Fewest buffers. */
    default: return NOT_IMPLEMENTED;
    }
}

int DSGetBufferInfo(Handle self, Buffer *buffer, int32_t query, ANSWER) {
    const Header *frame = &buffer->frame;
    if (query < 63 && registers[REFUSED_QUERIES] >> query & 1) return NOT_IMPLEMENTED;
    switch (query) {
    case 0: return NUMBER(POINTER, void *, buffer->base);
    case 1: return NUMBER(SIZE, size_t, buffer->size);
    case 2: return NUMBER(POINTER, void *, buffer->owner);
    case 7: return NUMBER(BOOL8, uint8_t, frame->incomplete);
    case 9: return NUMBER(SIZE, size_t, frame->bytes);
    case 10: return NUMBER(SIZE, size_t, frame->width);
    case 11: return NUMBER(SIZE, size_t, frame->height);
    case 14: return NUMBER(SIZE, size_t, frame->padding);
    case 16: return NUMBER(UINT64, uint64_t, frame->id);
    case 18: return NUMBER(SIZE, size_t, frame->offset);
    case 19: return NUMBER(SIZE, size_t, 1); /* The payload is an image. */
    case 20: return NUMBER(UINT64, uint64_t, frame->format);
    case 22: return NUMBER(SIZE, size_t, frame->rows);
    case 28: return NUMBER(UINT64, uint64_t, frame->timestamp_ns);
    default: return NOT_IMPLEMENTED;
    }
}

/* The one event: a new buffer */

int GCRegisterEvent(Handle module, int32_t kind, Handle *out) { return kind == 1 ? handle(out, &event) : NOT_IMPLEMENTED; }
int GCUnregisterEvent(Handle module, int32_t kind) { return OK; }
int EventFlush(Handle self) { return DSFlushQueue(&stream, 1); }

int EventGetInfo(Handle self, int32_t query, ANSWER) {
    switch (query) {
    case 0: return NUMBER(INT32, int32_t, 1);
    case 1: return NUMBER(SIZE, size_t, filled.count);
    case 3: case 4: return NUMBER(SIZE, size_t, 2 * sizeof(void *));
    default: return NOT_IMPLEMENTED;
    }
}

int EventGetData(Handle self, void *out, size_t *size, uint64_t timeout_ms) {
    while (registers[HANGS] != known_hangs) pause();
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    uint64_t ns = until.tv_nsec + timeout_ms % 1000 * 1000000;
    until.tv_sec += timeout_ms / 1000 + ns / 1000000000;
    until.tv_nsec = ns % 1000000000;
    pthread_mutex_lock(&lock);
    while (!filled.count && !pthread_cond_clockwait(&changed, &lock, CLOCK_MONOTONIC, &until)) {}
    Buffer *buffer = pop(&filled);
    pthread_mutex_unlock(&lock);
    if (!buffer) return TIMEOUT; /* An unplugged camera looks just the same. */
    return give(POINTER, (void *[]){buffer, buffer->owner}, 2 * sizeof(void *), NULL, out, size);
}

/* The rest of GenTL 1.5. Like many makers' producers this lacks what 1.6 added, of which the binding complains. */

#define UNUSED(function) int function(void) { return NOT_IMPLEMENTED; }
UNUSED(GCGetPortURL) UNUSED(GCReadPortStacked) UNUSED(GCWritePortStacked) UNUSED(EventGetDataInfo) UNUSED(EventKill)
UNUSED(TLGetInterfaceInfo) UNUSED(IFGetParentTL) UNUSED(DevGetParentIF) UNUSED(DSGetParentDev) UNUSED(DSGetBufferID)
UNUSED(DSAllocAndAnnounceBuffer) UNUSED(DSGetBufferChunkData) UNUSED(DSGetNumBufferParts) UNUSED(DSGetBufferPartInfo)
