/*
 * Access to the memory that the supervisor shares with the program. The program can overwrite
 * whatever is writable there, so the supervisor checks what it reads, and no such flag is a bool.
 */
#ifndef SKIDLESS_ENGINE_RUNTIME_ATOMICS_H
#define SKIDLESS_ENGINE_RUNTIME_ATOMICS_H

#define LOAD(field)	    __atomic_load_n(&(field), __ATOMIC_ACQUIRE)
#define STORE(field, value) __atomic_store_n(&(field), (value), __ATOMIC_RELEASE)
/* For the two sides of "set my flag, then read yours", where one must see the other. */
#define STORE_FENCED(field, value) __atomic_store_n(&(field), (value), __ATOMIC_SEQ_CST)

#endif
