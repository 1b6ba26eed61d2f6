"""Made-up payments and logins, among which hide rings of fraud.

Victims pay frauds, and frauds pass the money to their ring's mules. Both frauds and mules are
cases. No one sign gives them away, because honest accounts show each sign too:

| Sign of a case | Who else shows it |
|---|---|
| many payers | shops |
| a burst of larger payments that is soon passed on | whoever collects for a trip or a gift |
| a payment to or from a case | victims, and the case's own circle |
| a shared device | households, users of a public computer, and all whose device is `unknown` |
"""

from typing import NamedTuple

import numpy as np

ACCOUNTS = 1500
DAYS = 120
UNKNOWN_DEVICE = "unknown"

_RINGS = 12
_FRAUDS_IN_A_RING = 7
_MULES_IN_A_RING = 3
_SHOPS = 25
_COLLECTORS = 120
_CIRCLE = 24  # an account's circle is the accounts with the next numbers
_PUBLIC_DEVICES = 12
# Amounts are log-normal, and these are the means of their logarithms.
_USUAL_AMOUNT = 3.5
_LARGER_AMOUNT = 4.3


class Payment(NamedTuple):
    day: float
    payer: int
    payee: int
    amount: float


class Login(NamedTuple):
    day: float
    account: int
    device: str


class PaymentHistory:
    """The same history every time. Days count from 0, and the lists are in time order.

    `confirmed_on` has every case, with the day when it is confirmed and its account is closed. That
    day may be after the history ends.
    """

    def __init__(self) -> None:
        self._random = np.random.default_rng(0)
        self._opened_on = self._random.uniform(-0.5 * DAYS, 0.7 * DAYS, ACCOUNTS).clip(0)
        self._device_numbers = iter(self._random.permutation(2 * ACCOUNTS).tolist())
        self._devices = self._everyday_devices()
        self.payments: list[Payment] = []
        self.logins: list[Login] = []
        self.confirmed_on: dict[int, float] = {}

        without_role = self._random.permutation(ACCOUNTS).tolist()
        shops = [without_role.pop() for _ in range(_SHOPS)]
        self._opened_on[shops] = 0
        for _ in range(_RINGS):
            frauds = [without_role.pop() for _ in range(_FRAUDS_IN_A_RING)]
            mules = [without_role.pop() for _ in range(_MULES_IN_A_RING)]
            self._add_ring(frauds, mules)
        for collector in without_role[:_COLLECTORS]:
            day = self._random.uniform(self._opened_on[collector], DAYS)
            self._collect_and_pass_on(collector, self._random.choice(shops), day)
        for account in range(ACCOUNTS):
            self._add_everyday_life(account, shops)

        self.payments = sorted(filter(self._is_possible, self.payments))
        self.logins = sorted(row for row in self.logins if self._is_open(row.account, row.day))

    def _everyday_devices(self) -> list[list[str]]:
        """Each account's own or household's device. One in twelve also uses a public one."""
        public_devices = [self._new_device() for _ in range(_PUBLIC_DEVICES)]
        devices: list[list[str]] = []
        for account in range(ACCOUNTS):
            shares_with_last = account > 0 and self._random.random() < 0.3
            devices.append([devices[-1][0] if shares_with_last else self._new_device()])
            if self._random.random() < 1 / 12:
                devices[-1].append(str(self._random.choice(public_devices)))
        return devices

    def _add_ring(self, frauds: list[int], mules: list[int]) -> None:
        """A ring works for some weeks. Only some of its members ever use its two devices."""
        random = self._random
        start = random.uniform(0, 0.7 * DAYS)
        ring_devices = [self._new_device(), self._new_device()]
        for member in frauds + mules:
            self._opened_on[member] = min(self._opened_on[member], start)
            if random.random() < 0.6:
                day = start + random.uniform(0, 15)
                self.logins.append(Login(day, member, str(random.choice(ring_devices))))
        for fraud in frauds:
            day = start + random.uniform(0, 25)
            self._collect_and_pass_on(fraud, random.choice(mules), day)
            self.confirmed_on[fraud] = day + random.uniform(12, 50)
        for mule in mules:
            self.confirmed_on[mule] = start + random.uniform(40, 75)

    def _collect_and_pass_on(self, collector: int, receiver: int, start: float) -> None:
        """A few accounts pay the collector within ten days, and most of each payment moves on."""
        random = self._random
        open_accounts = np.flatnonzero(self._opened_on <= start)
        for payer in random.choice(open_accounts, random.integers(2, 9)).tolist():
            day = start + random.uniform(0, 10)
            amount = random.lognormal(_LARGER_AMOUNT, 1)
            self.payments.append(Payment(day, payer, collector, amount))
            if random.random() < 0.6:
                later = day + random.exponential(1.5)
                share = random.uniform(0.6, 1)
                self.payments.append(Payment(later, collector, int(receiver), share * amount))

    def _add_everyday_life(self, account: int, shops: list[int]) -> None:
        """Payments to its circle, to shops and to strangers, and logins. Cases make these too."""
        random = self._random
        opened_on = self._opened_on.item(account)
        busyness = random.gamma(3, 1 / 3)
        for _ in range(1 + random.poisson(busyness * (DAYS - opened_on) / 15)):
            friend = (account + random.integers(1, _CIRCLE + 1)) % ACCOUNTS
            choices = [friend, random.choice(shops), random.integers(ACCOUNTS)]
            payee = int(random.choice(choices, p=[0.7, 0.2, 0.1]))
            amount = random.lognormal(_USUAL_AMOUNT, 1)
            self.payments.append(Payment(random.uniform(opened_on, DAYS), account, payee, amount))
        later_days = random.uniform(opened_on, DAYS, random.poisson(2)).tolist()
        for day in [opened_on + random.random(), *later_days]:
            is_recognised = random.random() < 0.8
            device = str(random.choice(self._devices[account])) if is_recognised else UNKNOWN_DEVICE
            self.logins.append(Login(day, account, device))

    def _new_device(self) -> str:
        return f"d{next(self._device_numbers)}"

    def _is_possible(self, payment: Payment) -> bool:
        ends = {payment.payer, payment.payee}
        return len(ends) == 2 and all(self._is_open(account, payment.day) for account in ends)

    def _is_open(self, account: int, day: float) -> bool:
        closed_on = min(self.confirmed_on.get(account, DAYS), DAYS)
        return self._opened_on.item(account) <= day < closed_on
