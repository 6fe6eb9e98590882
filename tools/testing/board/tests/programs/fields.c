// SPDX-License-Identifier: GPL-2.0
/* Uses structs in many ways, and prints "START SIZE TYPE FIELD OFFSET" for each field of each. */
#include <pthread.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

#define COUNT  40
#define ROUNDS 1500

/* An element is named as any of its array, and has the offset of the first. */
#define tell_as(object, type, field, name, first)                                              \
	printf("%p %zu %s %s %zu\n", (void *)&(object)->field, sizeof((object)->field), #type, \
	       name, offsetof(struct type, first))
#define tell(object, type, field) tell_as(object, type, field, #field, field)

struct link {
	struct link *next;
};

struct order {
	long cold[3];
	int hot;
	short flags;
	struct link link;
	struct {
		long bid, ask;
	} price;
	union {
		int small;
		long large;
	} amount;
	struct customer *customer;
};

struct customer {
	long id, spent;
	int visits[8], refunds[8];
	struct {
		int count;
		long sum;
	} months[4];
	long notes[];
};

/* Each thread has a counter of its own, in one line. */
struct stats {
	_Alignas(64) long hits;
	long misses;
};

struct totals {
	long calls;
	struct customer *best;
} totals;

[[gnu::noinline]] void walk_list(struct link *link)
{
	for (; link; link = link->next)
		((struct order *)((char *)link - offsetof(struct order, link)))->flags++;
}

[[gnu::noinline]] void walk_orders(struct link *link)
{
	while (link) {
		struct order *order = (void *)((char *)link - offsetof(struct order, link));

		order->hot += order->flags;
		order->customer->spent += order->price.ask;
		link = order->link.next;
	}
}

[[gnu::noinline]] long sum_prices(const struct order *orders, int count)
{
	long sum = 0;

	for (int i = 0; i < count; i++)
		sum += orders[i].price.bid * orders[i].hot;
	return sum;
}

[[gnu::noinline]] void change_amount(struct order *orders, unsigned int which)
{
	if (which % 2)
		orders[which].amount.small++;
	else
		orders[which].amount.large += 2;
}

[[gnu::noinline]] void visit(struct customer *customer, int day)
{
	customer->visits[day % 8]++;
	customer->months[day % 4].sum += day;
	customer->notes[day % 16] = day;
}

/* In these two, the instruction's own offset lies in the wrong array. */
[[gnu::noinline]] void refund(struct customer *customer, long day)
{
	customer->refunds[day - 1]++;
}

[[gnu::noinline]] void count_either(struct customer *customer, int which)
{
	(which & 1 ? customer->visits : customer->refunds)[0]++;
}

[[gnu::noinline]] void reward(void)
{
	totals.calls++;
	totals.best->id++;
}

[[gnu::noinline]] void hit(struct stats *stats)
{
	stats->hits++;
}

[[gnu::noinline]] void miss(struct stats *stats)
{
	stats->misses++;
}

static void *keep_missing(void *stats)
{
	for (int i = 0; i < 40 * ROUNDS; i++)
		miss(stats);
	return NULL;
}

static void tell_order(struct order *order)
{
	tell_as(order, order, cold, "cold[]", cold);
	tell(order, order, hot);
	tell(order, order, flags);
	tell(order, order, link.next);
	tell(&order->link, link, next);
	tell(order, order, price.bid);
	tell(order, order, price.ask);
	tell(order, order, amount);
	tell(order, order, amount.large);
	tell(order, order, customer);
}

static void tell_customer(struct customer *customer)
{
	tell(customer, customer, id);
	tell(customer, customer, spent);
	tell_as(customer, customer, visits, "visits[]", visits);
	tell_as(customer, customer, refunds, "refunds[]", refunds);
	for (int i = 0; i < 16; i++) {
		tell_as(customer, customer, months[i % 4].sum, "months[].sum", months[0].sum);
		tell_as(customer, customer, notes[i], "notes[]", notes[0]);
	}
}

int main(void)
{
	struct customer *customer = calloc(1, sizeof(*customer) + 16 * sizeof(long));
	struct order *orders = calloc(COUNT, sizeof(*orders));
	struct stats *stats = aligned_alloc(64, sizeof(*stats));
	pthread_t thread;

	totals.best = customer;
	for (int i = 0; i < COUNT; i++) {
		orders[i].link.next = i ? &orders[i - 1].link : NULL;
		orders[i].customer = customer;
		tell_order(&orders[i]);
	}
	tell_customer(customer);
	tell(stats, stats, hits);
	tell(stats, stats, misses);
	tell(&totals, totals, calls);
	tell(&totals, totals, best);

	pthread_create(&thread, NULL, keep_missing, stats);
	for (int round = 0; round < ROUNDS; round++) {
		walk_list(&orders[COUNT - 1].link);
		walk_orders(&orders[COUNT - 1].link);
		if (sum_prices(orders + round % 2, COUNT - 1) < 0)
			return 1;
		for (int i = 0; i < COUNT; i++) {
			change_amount(orders, i);
			visit(customer, round + i);
			refund(customer, 1 + i % 8);
			count_either(customer, i);
			reward();
			hit(stats);
		}
	}
	return pthread_join(thread, NULL);
}
