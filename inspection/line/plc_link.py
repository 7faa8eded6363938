"""Acting on the PLC's requests, and showing it the station's state."""

import math
import time

from inspection.line.conditions import Conditions
from inspection.line.intake import Intake
from inspection.line.modes import PLC, UNTIL_ENDED, Switchboard
from inspection.line.plc.registers import Controls, Fault, Status, Token
from inspection.line.plc.server import PlcServer
from inspection.line.products import Products
from inspection.line.status import Counts
from inspection.line.tickets import Product


class PlcLink:
    """For the verdict loop's thread alone. Only a change in what the PLC writes is a request."""

    def __init__(
        self, plc: PlcServer, intake: Intake, products: Products, switchboard: Switchboard, conditions: Conditions
    ) -> None:
        self.plc, self.switchboard = plc, switchboard
        self._intake, self._products, self._conditions = intake, products, conditions
        self._controls = Controls()
        self._restarted_s = -math.inf

    def take_writes(self) -> list[Token | Controls]:
        """Act on what the PLC has written, and return it."""
        writes = self.plc.take_writes()
        for write in writes:
            if isinstance(write, Controls):
                self._obey(write)
        return writes

    def belt_stood_since(self, moment_s: float) -> bool:
        return self._intake.belt_running is False or self._restarted_s >= moment_s

    def wants(self, product: Product | None) -> bool:
        """False for a slate that would be judged by another recipe than the one that the PLC is waiting for."""
        return self._products.requested in (0, product and product.number)

    def show(self, counts: Counts) -> None:
        fault, alarms = self._conditions.codes()
        modes, product = self.switchboard.modes, self._intake.product
        self.plc.show(
            Status(
                fault is Fault.NONE,
                fault,
                alarms,
                modes.shadow,
                bool(modes.gate_test),
                modes.challenge,
                counts.passed,
                counts.failed,
                counts.uninspected,
                product.number if product else 0,
                modes.lot_number,
            )
        )

    def _obey(self, controls: Controls) -> None:
        before, self._controls = self._controls, controls
        if controls.belt_running and self._intake.belt_running is False:
            self._restarted_s = time.monotonic()
        self._intake.belt_running = controls.belt_running
        if controls.lot_number not in (0, before.lot_number):
            self.switchboard.change(PLC, "lot", str(controls.lot_number))
        if controls.gate_test != before.gate_test:
            self.switchboard.change(PLC, "gate_test", UNTIL_ENDED if controls.gate_test else 0)
        if controls.challenge != before.challenge:
            self.switchboard.change(PLC, "challenge", controls.challenge)
        if controls.recipe_number != before.recipe_number:
            self._products.request(controls.recipe_number)
        if controls.acknowledge and not before.acknowledge:
            for condition in self._conditions.acknowledge(PLC):
                self.switchboard.audit(PLC, "acknowledge", condition.message, None)
