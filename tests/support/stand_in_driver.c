/* A stand-in for libnvidia-ml.so.1. stand_in_driver.py writes the files that it answers from. */

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { OK, NOT_SUPPORTED = 3, NOT_FOUND = 6, TOO_SMALL = 7, NOT_LOADED = 9, LOST = 15, MOST = 64 };

typedef unsigned long long Bytes;
typedef struct { char uuid[96], model[96]; int parent, percent; Bytes total, used; } Card;
typedef struct { unsigned pid; Bytes held; unsigned gpu_instance, compute_instance; } Process;
typedef struct { unsigned version; Bytes total, reserved, free, used; } Memory;

static Card cards[MOST];
static int count;

static FILE *open_file(const char *name) {
  char path[4096];
  snprintf(path, sizeof path, "%s/%s", getenv("STAND_IN_DRIVER"), name);
  return fopen(path, "r");
}

/* The nth GPU if parent is -1, or else the nth slice of that one. */
static Card *nth(int parent, unsigned n) {
  for (int at = 0; at < count; at++)
    if (cards[at].parent == parent && n-- == 0) return &cards[at];
  return NULL;
}

static unsigned processes(Card *card, Process *found) {
  FILE *file = open_file("held");
  char uuid[96];
  Process one = {0};
  unsigned n = 0;
  while (file && n < MOST && fscanf(file, "%95s %u %llu", uuid, &one.pid, &one.held) == 3)
    if (!strcmp(uuid, card->uuid) && !kill(one.pid, 0)) found[n++] = one;
  if (file) fclose(file);
  return n;
}

int nvmlInitWithFlags(unsigned flags) {
  FILE *file = open_file("cards");
  if (!file) return NOT_LOADED;
  Card *c = cards;
  while (fscanf(file, "%95s %95s %d %d %llu %llu", c->uuid, c->model, &c->parent, &c->percent,
                &c->total, &c->used) == 6)
    c++;
  count = c - cards;
  fclose(file);
  return OK;
}

int nvmlDeviceGetCount_v2(unsigned *n) {
  for (*n = 0; nth(-1, *n); ++*n) {}
  return OK;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, Card **card) {
  *card = nth(-1, index);
  return (*card)->total ? OK : LOST;
}

int nvmlDeviceGetUUID(Card *card, char *text, unsigned size) {
  snprintf(text, size, "%s", card->uuid);
  return OK;
}

int nvmlDeviceGetName(Card *card, char *text, unsigned size) {
  snprintf(text, size, "%s", card->model);
  return OK;
}

int nvmlDeviceGetMigMode(Card *card, unsigned *current, unsigned *pending) {
  *current = *pending = 1;
  return nth(card - cards, 0) ? OK : NOT_SUPPORTED;
}

int nvmlDeviceGetMaxMigDeviceCount(Card *card, unsigned *n) {
  *n = 7;
  return OK;
}

int nvmlDeviceGetMigDeviceHandleByIndex(Card *card, unsigned index, Card **slice) {
  return (*slice = nth(card - cards, index)) ? OK : NOT_FOUND;
}

int nvmlDeviceGetMemoryInfo_v2(Card *card, Memory *memory) {
  Process found[MOST];
  memory->total = card->total;
  memory->used = card->used;
  for (unsigned n = processes(card, found); n--;) memory->used += found[n].held;
  return OK;
}

int nvmlDeviceGetUtilizationRates(Card *card, unsigned *rates) {
  rates[0] = card->percent;
  return card->percent < 0 ? NOT_SUPPORTED : OK;
}

int nvmlDeviceGetComputeRunningProcesses_v3(Card *card, unsigned *n, Process *listed) {
  Process found[MOST];
  unsigned room = *n;
  if ((*n = processes(card, found)) > room) return TOO_SMALL;
  if (*n) memcpy(listed, found, *n * sizeof *found);
  return OK;
}
