"""The `report` stage: tasks cut pictures from the store and draw charts; the driver joins them."""
