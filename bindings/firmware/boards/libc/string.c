#include <stdint.h>
#include <string.h>

void *memcpy(void *to, const void *from, size_t size) {
  for (size_t i = 0; i < size; i++) ((char *)to)[i] = ((const char *)from)[i];
  return to;
}

void *memmove(void *to, const void *from, size_t size) {
  if ((uintptr_t)to < (uintptr_t)from) return memcpy(to, from, size);
  while (size-- > 0) ((char *)to)[size] = ((const char *)from)[size];
  return to;
}

void *memset(void *to, int byte, size_t size) {
  while (size-- > 0) ((char *)to)[size] = (char)byte;
  return to;
}

int memcmp(const void *left, const void *right, size_t size) {
  for (const unsigned char *l = left, *r = right; size-- > 0; l++, r++)
    if (*l != *r) return *l - *r;
  return 0;
}

int strcmp(const char *left, const char *right) {
  while (*left != '\0' && *left == *right) left++, right++;
  return (unsigned char)*left - (unsigned char)*right;
}
